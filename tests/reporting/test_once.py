from pstrain import calls
from pstrain.cli import console
from pstrain.errors import InputError, Kind
from pstrain.reporting import once


@calls.public
def job():
    for name in "ab":
        once.warn(InputError(f"{name}: is odd", kind=Kind.WRONG_HEADER))
    return 0


def test_each_call_of_the_api_warns_once(caplog):
    job()
    job()
    assert caplog.messages == ["a: is odd"] * 2


def test_a_command_warns_once_for_all_its_calls(caplog):
    console.run(lambda: job() + job(), {30: "%(message)s"}, console.plain_report("x"))
    assert caplog.messages == ["a: is odd"]
