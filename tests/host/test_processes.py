"""Ctrl-C while work is handed to other processes."""

import signal

import pytest

from plumepilot_host.support.processes import _ctrl_c_put_off


def test_ctrl_c_waits_until_the_jobs_are_handed_over():
    handed_over = False
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), _ctrl_c_put_off():
            signal.raise_signal(signal.SIGINT)
            handed_over = True
    finally:
        signal.signal(signal.SIGINT, before)
    assert handed_over
