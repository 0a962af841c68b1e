"""Fails a test that ignores a failed call, so that a forgotten `.ok` cannot pass.

Each call is noted when it is made. When the test ends, every call must have succeeded, or the test must
have looked at how it failed. conftest.py loads the hooks here for every test.
"""

import pytest

_calls = []


class Checked:
    """A subclass says if it `failed`, and sets `examined` when the test reads how it ended."""

    examined = False

    def __init__(self):
        _calls.append(self)

    @property
    def failed(self):
        raise NotImplementedError

    def complaint(self):
        """What the test has overlooked, if anything."""
        if self.failed and not self.examined:
            return f"a call failed, and the test never looked at how: {self!r}"
        return None


def _check_calls():
    __tracebackhide__ = True
    complaints = [complaint for call in _calls if (complaint := call.complaint())]
    if complaints:
        pytest.fail("\n".join(complaints), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """A fixture's calls are checked with the test's, unless the test never starts."""
    try:
        return (yield)
    except BaseException:
        _calls.clear()
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test that has failed already is not checked, since it never reached its later assertions."""
    try:
        result = yield
        _check_calls()
        return result
    finally:
        _calls.clear()


pytest_runtest_teardown = pytest_runtest_call
