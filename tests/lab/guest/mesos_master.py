"""Stand-in Mesos master."""

import time
from typing import Any

from .mesos_http import Answer
from .mesos_scheduler import Framework

_PATIENCE = 1.5


class Master:
    def __init__(self) -> None:
        self.agents: dict[str, dict[str, Any]] = {}
        self.deactivated: set[str] = set()
        self.frameworks: dict[str, Framework] = {}

    def route(self, path: str, body: Any) -> Answer:
        if path == "/lab/register":
            self.agents[body["pid"]] = body | {"seen": time.monotonic()}
            return 200, ""
        if path == "/api/v1/scheduler" and body["type"] == "SUBSCRIBE":
            framework = Framework(body["subscribe"]["framework_info"], list(map(self._describe, self.agents.values())))
            self.frameworks[framework.id] = framework
            return 200, framework.events()
        if path == "/api/v1/scheduler":
            return self.frameworks[body["framework_id"]["value"]].call(body)
        if path not in ("/api/v1", "/master/api/v1") or body is None:
            return 404, ""
        if body.get("type") == "GET_AGENTS":
            return 200, {
                "type": "GET_AGENTS",
                "get_agents": {"agents": list(map(self._describe, self.agents.values()))},
            }
        if body.get("type") in ("DEACTIVATE_AGENT", "REACTIVATE_AGENT"):
            return self._switch(body[body["type"].lower()]["agent_id"]["value"], body["type"] == "DEACTIVATE_AGENT")
        return 400, "Failed to validate master::Call: Expecting 'type' to be present"

    def _switch(self, agent_id: str, off: bool) -> Answer:
        if all(agent["id"] != agent_id for agent in self.agents.values()):
            return 400, "Unknown agent"
        if not off and agent_id not in self.deactivated:
            return 400, "Agent is not deactivated"
        (self.deactivated.add if off else self.deactivated.remove)(agent_id)
        return 200, ""

    def _describe(self, agent: dict[str, Any]) -> dict[str, Any]:
        resources = [
            {"name": name, "type": "SCALAR", "scalar": {"value": float(value)}, "role": role.rstrip(")")}
            for key, value in agent["scalars"].items()
            for name, role in [key.split("(")]
            if value
        ]
        deactivated = agent["id"] in self.deactivated
        return {
            "agent_info": {"hostname": agent["hostname"], "port": 5051, "id": {"value": agent["id"]}},
            "active": time.monotonic() - agent["seen"] < _PATIENCE and not deactivated,
            "deactivated": deactivated,
            "version": "1.11.0",
            "pid": agent["pid"],
            "total_resources": resources,
        }
