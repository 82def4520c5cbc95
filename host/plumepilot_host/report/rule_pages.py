"""What a page shows of a model's rules."""

from typing import Any

import numpy as np

from plumepilot_core.catalogue import AnyModel
from plumepilot_core.pomdp.model import PolicyModel
from plumepilot_host.report import models, policies
from plumepilot_host.report.look.page import picture
from plumepilot_host.wording.models import in_words


def rules_section(model: AnyModel, leads: dict[str, np.ndarray]) -> dict[str, Any]:
    return {
        "tables": [(worded, picture(models.fuzzy_sets(worded.table))) for worded in in_words(model)],
        "leads": leads,
        "graph": picture(policies.graph(model)) if isinstance(model, PolicyModel) else None,
    }
