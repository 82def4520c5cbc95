"""plumepilot train."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from plumepilot_host.cli.console import Json, finish, stage, start_jax

app = typer.Typer(help="Train a model.", epilog="Example: plumepilot train plume --out runs/mine", no_args_is_help=True)


@app.command(epilog="Example: plumepilot train plume --from plume --scenario my-lab.toml --out runs/my-lab")
def plume(
    out: Annotated[Path, Option(help="A new folder for the model, its learning curve and its checkpoint.")],
    method: Annotated[
        Literal["es", "ddpg"] | None,
        Option(help="es (default) evolves any tracker; ddpg is the paper's training of MCOTSK."),
    ] = None,
    scenario: Annotated[
        list[str] | None,
        Option(
            help="Name or TOML file; repeat it for a mix. Default: randomised air and rooms for es, `paper` for ddpg."
        ),
    ] = None,
    start: Annotated[str | None, Option("--from", help="es: go on from this model, shipped or your own.")] = None,
    kind: Annotated[
        str | None, Option(help="es: the kind to train from scratch, such as surge-cast. Default: plume.")
    ] = None,
    generations: Annotated[int | None, Option(min=1, max=100_000, help="es. Default: 60.")] = None,
    population: Annotated[int | None, Option(min=8, max=2048, help="es. Default: 128.")] = None,
    trials: Annotated[
        int | None, Option(min=1, max=1000, help="es: for each scenario in each generation. Default: 8.")
    ] = None,
    sigma: Annotated[
        float | None, Option(min=1e-4, max=2, help="es: first spread. Default: 0.3, or 0.1 with --from.")
    ] = None,
    reward: Annotated[
        Literal["bor", "ror"] | None, Option(help="ddpg: behaviour-oriented (default) or result-oriented.")
    ] = None,
    episodes: Annotated[int | None, Option(min=1, max=1_000_000, help="ddpg. Default: 1000.")] = None,
    seed: Annotated[int | None, Option(min=0, max=2**32 - 1, help="Default: 0.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the run in --out; it may be given more generations or episodes.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Train a plume tracker."""
    start_jax()
    from plumepilot_core.model import load_model
    from plumepilot_host.train.plan import plan_training

    training = plan_training(
        out,
        resume,
        method=method,
        scenarios=tuple(scenario or ()),
        start=start,
        kind=kind,
        generations=generations,
        population=population,
        trials=trials,
        sigma=sigma,
        reward=reward,
        episodes=episodes,
        seed=seed,
    )
    with stage(
        f"Training for {training.total} {training.unit}s; after Ctrl-C, --resume goes on", training.total
    ) as advance:
        for done, word in training.progress:
            advance(done, word)

    from plumepilot_host.report import figures, style

    style.save(figures.learning_curve(out), out / "curve.png")
    finish(
        as_json, {"model": str(out), "training": load_model(out).training}, f"Wrote {out}. Next: plumepilot eval {out}"
    )
