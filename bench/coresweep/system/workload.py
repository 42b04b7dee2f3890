"""What a client's application is told: struct workload_config."""

from coresweep.model.experiment import Experiment


def workload_config(experiment: Experiment, client: str) -> dict[str, int]:
    return {
        "ratio": experiment.clients[client].ratio,
        "peer_ip": int(experiment.network.generator_address),
    }
