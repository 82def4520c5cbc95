# Made by PlumePilot.
image: "map.pgm"
resolution: 0.02
origin: [-0.12, -0.12, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
