"""The command line of `pstrain mix`."""

import shlex
import sys
from pathlib import Path

import pstrain
from pstrain.commands.options import JOBS, Reply, option, subcommand
from pstrain.corpus.mixing.report import Amount, Report


@subcommand(
    option("recipe RECIPE.yaml", "a YAML file that names the sources and the settings"), JOBS
)
def mix(recipe: str, jobs: int | None) -> Reply:
    """Build one corpus from several, by a recipe.

    The recipe, a YAML file, names the sources and the share of the hours that each should have. It
    can filter them by metadata, script and dictionary, trim them to the speech and subtract noise.
    The result has three folders: train, validation and test. No speaker is in more than one, and
    each can be given to --audio. The command prints how many hours of each source were kept, and
    how many were dropped for each reason.

    Example:
        pstrain mix recipe.yaml
    """
    from pstrain.corpus.mixing.recipe import read_recipe  # only this job should load pydantic

    plan = read_recipe(Path(recipe))
    report = pstrain.mix(plan, jobs, sys.stderr if sys.stderr.isatty() else None)
    command = ["pstrain", "train", "my-model", "--audio", str(plan.output / "train")]
    command += ["--dictionary", plan.dictionary or "DICTIONARY"]
    if plan.language:
        command += ["--language", plan.language]
    if plan.filler_dict:
        command += ["--filler-dict", str(plan.filler_dict)]
    return Reply(f"{_tables(report)}\n\nTo train on it:\n    {shlex.join(command)}", report)


def _tables(report: Report) -> str:
    """Return two text tables of the hours and utterances in a corpus that `pstrain mix` built.

    The first table is by source corpus. The second is by set: training, validation and test.
    """
    rows = [("Source", "Hours", "Utterances", "")]
    for name, source in report.sources.items():
        rows.append(_row(name, source.kept, f"kept, {source.share:.0%} of the mix"))
        rows += (_row("", amount, f"dropped: {why}") for why, amount in source.dropped.items())
        if source.trimmed_hours:
            rows.append(("", f"{source.trimmed_hours:.3f}", "", "dropped: silence at the ends"))
    rows += [("", "", "", ""), ("Set", "Hours", "Utterances", "")]
    for name, amount in report.sets.items():
        n_speaker = report.n_speaker[name]
        rows.append(_row(name, amount, "1 speaker" if n_speaker == 1 else f"{n_speaker} speakers"))
    width = max(len(row[0]) for row in rows)
    return "\n".join(
        f"{name:{width}} {hours:>9} {count:>11}  {remark}".rstrip()
        for name, hours, count, remark in rows
    )


def _row(name: str, amount: Amount, remark: str) -> tuple[str, str, str, str]:
    return name, f"{amount.hours:.3f}", f"{amount.n_utterance:,}", remark
