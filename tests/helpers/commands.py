"""Calling the ``ensel`` command in the current folder."""

import io

import pandas as pd
from click.testing import CliRunner

from ensel.cli.main import main


def invoke(line, code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def call(line, code=0):
    """What a command printed: its output, or its error."""
    result = invoke(line, code)
    return result.stderr if code else result.stdout


def predicted(line):
    return pd.read_csv(io.StringIO(call(line)), keep_default_na=False, skip_blank_lines=False)
