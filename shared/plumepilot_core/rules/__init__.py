"""From inputs to outputs, by a rule table or by the network in its place."""
