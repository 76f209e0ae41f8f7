"""The command line of `pstrain mix`."""

import shlex
import sys
from pathlib import Path

import pstrain
from pstrain.commands.options import JOBS, Reply, option, subcommand
from pstrain.corpus.mixing.report import Amount, Report


@subcommand(option("recipe RECIPE.yaml", "what to mix, and how"), JOBS)
def mix(recipe: str, jobs: int | None) -> Reply:
    """Build one corpus from several, by a recipe.

    The recipe, a YAML file, names the sources and the share of the hours that each should have. It
    can filter them by metadata, script and dictionary, trim them to the speech and subtract noise.
    The result is a train, a validation and a test folder that share no speaker, each a corpus for
    --audio. The hours kept and dropped are printed by source and reason.

    Example:
        pstrain mix recipe.yaml
    """
    from pstrain.corpus.mixing.recipe import read_recipe  # only this job should load pydantic

    plan = read_recipe(Path(recipe))
    report = pstrain.mix(plan, jobs, sys.stderr if sys.stderr.isatty() else None)
    command = ["pstrain", "train", "my-model", "--audio", str(plan.output / "train")]
    command += ["--dictionary", plan.dictionary or "DICTIONARY"]
    command += ["--language", plan.language] if plan.language else []
    command += ["--filler-dict", str(plan.filler_dict)] if plan.filler_dict else []
    return Reply(f"{_tables(report)}\n\nTo train on it:\n    {shlex.join(command)}", report)


def _tables(report: Report) -> str:
    rows = [("Source", "Hours", "Utterances", "")]
    for name, source in report.sources.items():
        rows.append(_row(name, source.kept, f"kept, {source.share:.0%} of the mix"))
        rows += (_row("", amount, f"dropped: {why}") for why, amount in source.dropped.items())
        if source.trimmed_hours:
            rows.append(("", f"{source.trimmed_hours:.3f}", "", "dropped: silence at the ends"))
    rows += [("", "", "", ""), ("Set", "Hours", "Utterances", "")]
    for name, amount in report.sets.items():
        n_speaker = report.n_speaker[name]
        rows.append(_row(name, amount, f"{n_speaker} speaker{'s' * (n_speaker != 1)}"))
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{a:{width}} {b:>9} {c:>11}  {d}".rstrip() for a, b, c, d in rows)


def _row(name: str, amount: Amount, remark: str) -> tuple[str, str, str, str]:
    return name, f"{amount.hours:.3f}", f"{amount.n_utterance:,}", remark
