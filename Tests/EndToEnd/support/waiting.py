"""Waiting for a state that no event announces."""

import time


def eventually(look):
    while not (found := look()):
        time.sleep(0.1)
    return found
