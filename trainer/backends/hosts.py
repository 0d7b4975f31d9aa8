"""The hosts of a run, from TF_CONFIG. Vertex AI sets that, and both backends read it."""

import json
import os
from typing import NamedTuple

from maskmill.base.errors import InputError


class Hosts(NamedTuple):
    addresses: tuple[str, ...] = ()  # The chief's comes first.
    number: int = 0  # Of this host.


def find_hosts(strategy: str) -> Hosts:
    if strategy not in ("auto", "multi-worker"):
        return Hosts()
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        roles = {role: hosts for role, hosts in config.get("cluster", {}).items() if hosts}
        if others := sorted(set(roles) - {"chief", "worker"}):
            raise InputError(f"TF_CONFIG has the role {others[0]!r}. Use only chief and worker.")
        addresses = (*roles.get("chief", ()), *roles.get("worker", ()))
        this_host = None
        if len(addresses) > 1:
            this_host = roles[config["task"]["type"]][int(config["task"]["index"])]
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"TF_CONFIG is malformed ({error!r}). It needs a cluster and a task in it."
        ) from None
    if strategy == "multi-worker" and not addresses:
        raise InputError("--strategy multi-worker needs a cluster in TF_CONFIG. Set it, or use auto.")
    return Hosts(addresses, addresses.index(this_host) if this_host else 0)
