"""The kinds of tracker. A new one takes a file here and a line in KINDS."""

from plumepilot_core.trackers import blind, guided, infotaxis, levy, mcotsk, plume, surge

KINDS = {
    kind.name: kind
    for kind in (
        guided.KIND,
        plume.KIND,
        mcotsk.KIND,
        blind.UPWIND,
        blind.SWEEP,
        surge.CAST,
        surge.SPIRAL,
        levy.ADAPTIVE,
        levy.MAMDANI,
        infotaxis.KIND,
    )
}
