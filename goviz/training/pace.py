"""Slow a run down so that it can be watched. Only the waits between its steps change, so its result cannot."""

PACED_SECONDS = 30  # for the epochs that a run was first given
SLOWEST_STEPS_PER_SECOND = 10  # any fewer, and the picture would stand still between them
LONGEST_CATCH_UP_SECONDS = 0.5  # after a hold-up, such as an epoch's measuring


class Pace:
    """Runs that are given the same times take their steps at the same times, so the seeds of an entrant stay level."""

    def __init__(self, planned_steps: int) -> None:
        self.seconds_per_step = min(PACED_SECONDS / planned_steps, 1 / SLOWEST_STEPS_PER_SECOND)
        self.next_step_at = 0.0

    def count_step(self, now: float) -> None:
        self.next_step_at = max(self.next_step_at, now - LONGEST_CATCH_UP_SECONDS) + self.seconds_per_step

    def restart(self, now: float) -> None:
        self.next_step_at = now
