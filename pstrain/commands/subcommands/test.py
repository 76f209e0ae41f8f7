"""Decode the test set with a model, and count the errors.

The target is first brought up to date. Word, sentence and phone error rates come with 95%
intervals, from a bootstrap over utterances. Phones are those of the words of the reference and the
hypothesis. Without --lm, the language model is a trigram model of the training text, with every
other word of the dictionary as a unigram; it never sees the test text.

Example:
    pstrain test cd-8g --lm commands.lm
"""

import argparse

import pstrain
from pstrain.commands import project_options
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    project_options.add_target(parser)
    project_options.add_language_model(parser)


def run(args: argparse.Namespace) -> Reply:
    scores = pstrain.test(**project_options.arguments(args))
    return Reply("\n".join([*scores.summary(), f"Alignments: {scores.alignments}"]), scores)
