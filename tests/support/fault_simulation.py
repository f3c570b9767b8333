"""Runs a simulated crawl to completion, with or without injected faults."""

from crawlsight.common.errors import UnavailableError

_MAX_STEPS = 3000
_STEP_SECONDS = 0.2


class FaultInjector:
    """Crashes the frontier, stalls the clock, and delays, reorders, loses or repeats leases.

    `get_return_probability` gives the chance that an active lease returns in one step.
    """

    def __init__(self, generator, get_return_probability=lambda lease: 0.5):
        self._generator = generator
        self._get_return_probability = get_return_probability

    def run_step(self, simulation):
        """Returns the step's leases, or none if it crashed between saving and publishing."""
        bus = simulation.backend.bus
        publish_messages = bus.publish_messages

        def publish_or_crash(messages):
            if self._generator.random() < 0.1:
                raise UnavailableError("killed between saving and publishing")
            publish_messages(messages)

        bus.publish_messages = publish_or_crash
        try:
            return simulation.run_step(self._generator.choice([_STEP_SECONDS] * 5 + [10, 20]))
        except UnavailableError:
            simulation.restart_frontier()
            return []
        finally:
            bus.publish_messages = publish_messages

    def deliver_results(self, simulation, leases):
        """Returns the leases that stay active."""
        delayed_leases = []
        for lease in self._generator.sample(leases, len(leases)):
            if self._generator.random() < self._get_return_probability(lease):
                delivery_count = self._generator.choice([0, 1, 1, 1, 2])
                simulation.complete_leases(*[lease] * delivery_count)
            else:
                delayed_leases.append(lease)
        return delayed_leases


def crawl_to_completion(simulation, faults=None):
    """Runs steps until a later run than the current one is complete. Returns the records."""
    previous_run_number, active_leases = simulation.current_run.number, []
    for _ in range(_MAX_STEPS):
        if faults:
            active_leases += faults.run_step(simulation)
            active_leases = faults.deliver_results(simulation, active_leases)
        else:
            simulation.complete_leases(*simulation.run_step(_STEP_SECONDS))
        run = simulation.current_run
        if run.state == "complete" and run.number > previous_run_number:
            return simulation.records
    raise AssertionError(f"the crawl did not complete in {_MAX_STEPS} steps")
