"""The master stand-in's scheduler API: just enough to offer every agent once and run a task."""

import json
import queue
import threading
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from .mesos_http import Answer

Event = dict[str, Any]


def _post(agent: dict[str, Any], path: str, body: object) -> Event:
    url = f"http://{agent['pid'].partition('@')[2]}{path}"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request) as response:
            return dict(json.load(response))
    except OSError:
        return {"state": "TASK_LOST", "message": "The agent is gone"}


class Framework:
    def __init__(self, info: dict[str, Any], listing: Callable[[], list[dict[str, Any]]]) -> None:
        self.id = f"{uuid.uuid4()}-0000"
        self._info = info
        self._events: queue.Queue[Event | None] = queue.Queue()
        self._events.put({"type": "SUBSCRIBED", "subscribed": {"framework_id": {"value": self.id}}})
        self._listing = listing
        self._agents: dict[str, dict[str, Any]] = {}
        self._offer_new_agents()

    def _active(self) -> dict[str, dict[str, Any]]:
        takes_gpus = {"type": "GPU_RESOURCES"} in self._info.get("capabilities", [])
        return {
            agent["agent_info"]["id"]["value"]: agent
            for agent in self._listing()
            if agent["active"] and (takes_gpus or all(item["name"] != "gpus" for item in agent["total_resources"]))
        }

    def _offer_new_agents(self) -> None:
        for agent_id, agent in self._active().items():
            if self._agents.setdefault(agent_id, agent) is agent:
                self._offer(agent_id)

    def _offer(self, agent_id: str) -> None:
        usable = [r for r in self._agents[agent_id]["total_resources"] if r["role"] in ("*", self._info.get("role"))]
        measured = [{"name": name, "type": "SCALAR", "scalar": {"value": 4096.0}} for name in ("cpus", "mem")]
        offer = {"id": {"value": agent_id}, "agent_id": {"value": agent_id}, "resources": usable + measured}
        self._events.put({"type": "OFFERS", "offers": {"offers": [offer]}})

    def events(self) -> Iterator[Event]:
        while True:
            try:
                event = self._events.get(timeout=2)
            except queue.Empty:
                self._offer_new_agents()
                event = {"type": "HEARTBEAT"}
            if event is None:
                return
            yield event

    def _run(self, task: dict[str, Any]) -> None:
        agent = self._agents[task["agent_id"]["value"]]
        launch = {"task": task, "framework": self.id, "checkpoint": self._info.get("checkpoint", False)}
        for path in ("/lab/launch", "/lab/wait"):
            is_rescinded = path == "/lab/launch" and task["agent_id"]["value"] not in self._active()
            answer = (
                {"state": "TASK_LOST", "message": "The offer is no longer valid"}
                if is_rescinded
                else _post(agent, path, launch)
            )
            status = answer | {
                "task_id": task["task_id"],
                "agent_id": task["agent_id"],
                "uuid": "AA==",
            }
            self._events.put({"type": "UPDATE", "update": {"status": status}})
            if status["state"] != "TASK_RUNNING":
                break
        self._offer(task["agent_id"]["value"])

    def call(self, body: dict[str, Any]) -> Answer:
        if body["type"] == "ACCEPT":
            for task in body["accept"]["operations"][0]["launch"]["task_infos"]:
                threading.Thread(target=self._run, args=(task,), daemon=True).start()
        elif body["type"] == "TEARDOWN":
            self._events.put(None)
        return 202, ""
