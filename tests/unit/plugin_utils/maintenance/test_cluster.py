"""A rollout's part in a cluster that is asked from the controller, by what that cluster answers."""

import pytest
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.error import FleetError, Unanswered
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.hold import HEALTH, DrainFacts, Hold
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.interfaces import Service
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.presence import ClusterNode
from ansible_collections.gpufleet.nvidia.plugins.module_utils._maintenance.messages import Answer, HostPlan, Verdict
from ansible_collections.gpufleet.nvidia.plugins.module_utils._maintenance.phases import Phase
from ansible_collections.gpufleet.nvidia.plugins.module_utils._maintenance.progress import Outcome
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._maintenance.cluster_plan import with_cluster
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._maintenance.cluster_remote import (
    ClusterAway,
    ClusterRemote,
)
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._schedulers.interface import (
    Census,
    Forbidden,
    NoCluster,
    Remainder,
)
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._schedulers.registry import Access
from kubernetes_cases import HERE
from scripted_rollout import FAILS, REBOOT, Scene

NODE = ClusterNode("kubernetes", "n1")
RUNNING = Remainder(("a pod is running",))
LEAVING = Remainder(("a pod is stopping",), is_leaving=True)
AWAY = Unanswered("The server is away.")
DENIED = FleetError("The token has expired.")
FORBIDDEN = Forbidden("The user may not get nodes.")
FOR_EVER = 1000
_QUESTIONS = ("phase", "look", "wait", "NODE", "LOOK", "FACTS", "CENSUS", "WOULD_RESUME", "HEALTH_HOLD")
_USUAL = {
    "free_gpus": Remainder(),
    "empty_for_reboot": Remainder(),
    "would_resume": True,
    "health_hold": None,
    "facts": DrainFacts(False),
    "jobs": (),
    "census": Census((), ()),
}


class ScriptedCluster:
    """A cluster and its one node. It gives each question its scripted answers in turn, and then the usual one."""

    title = "Kubernetes"
    known = NODE

    def __init__(self, script, steps):
        self._script = {question: list(answers) for question, answers in script.items()}
        self._usual = _USUAL | {"find": self, "node": self, "look": Service("cluster", NODE.name, gpus=2)}
        self._steps = steps

    def __getattr__(self, question):
        def ask(*arguments):
            self._steps.append(question.upper() + "!" * arguments[-1:].count(True))
            answer = self._script[question].pop(0) if self._script.get(question) else self._usual.get(question, "")
            if isinstance(answer, Exception):
                raise answer
            return answer

        return ask

    def access(self, is_required=False, is_declined=False):
        return Access(self, {"outage_timeout": 10, "ready_timeout": 10}, is_required, is_declined)


@pytest.fixture
def scene(tmp_path, clock):
    def scene(host, cluster, reboots=False, **given):
        def surround(remote, steps):
            return ClusterRemote(remote, ScriptedCluster(cluster, steps).access(), NODE, "why")

        made = Scene(tmp_path, "draining", host, surround, **given)
        made.entry.plan = made.entry.plan._replace(verdict=Verdict(Outcome.PENDING, stops_everything=reboots))
        return made

    return scene


def essence(steps):
    """Without the calls that only ask, and with each repeated one once."""
    kept = [step for step in steps if step not in _QUESTIONS]
    return " ".join(step for step, before in zip(kept, [None, *kept], strict=False) if step != before)


CHANGE = "change verify start RESTORE SHORTFALL"
RESUME = "resume RESTORE SHORTFALL LIFT"
GO_BACK = f"FREE_GPUS stop roll_back verify start RESTORE SHORTFALL {RESUME}"


@pytest.mark.parametrize(
    ("host", "cluster", "given", "outcome", "steps"),
    [
        ({}, {}, {}, "upgraded", f"FREE_GPUS stop {CHANGE} {RESUME}"),
        ({}, {"free_gpus": [AWAY, LEAVING, AWAY]}, {}, "upgraded", f"FREE_GPUS stop {CHANGE} {RESUME}"),
        ({}, {"free_gpus": [RUNNING] * 50}, {"drain_timeout": 600}, "upgraded", f"FREE_GPUS stop {CHANGE} {RESUME}"),
        ({}, {"free_gpus": [RUNNING]}, {}, "busy", f"FREE_GPUS {RESUME}"),
        ({}, {"free_gpus": [RUNNING], "shortfall": ["a GPU is sick"] * 6}, {}, "busy", f"FREE_GPUS {RESUME}"),
        (
            {},
            {"shortfall": ["", *["a GPU is sick"] * 6]},
            {},
            "out of service",
            f"FREE_GPUS stop {CHANGE} resume RESTORE SHORTFALL EXPLAIN strand",
        ),
        ({}, {"would_resume": [False]}, {}, "upgraded", f"FREE_GPUS stop {CHANGE} resume LIFT"),
        (
            {},
            {"free_gpus": [RUNNING, LEAVING]},
            {"kill_jobs": True},
            "upgraded",
            f"FREE_GPUS FREE_GPUS! kill stop {CHANGE} {RESUME}",
        ),
        ({}, {"free_gpus": [RUNNING] * FOR_EVER}, {"kill_jobs": True}, "busy", f"FREE_GPUS FREE_GPUS! {RESUME}"),
        (
            {},
            {"empty_for_reboot": [RUNNING]},
            {"reboots": True, "kill_jobs": True},
            "busy",
            f"FREE_GPUS EMPTY_FOR_REBOOT {RESUME}",
        ),
        (
            {"change": [REBOOT, REBOOT]},
            {"empty_for_reboot": [LEAVING, LEAVING]},
            {},
            "upgraded",
            "FREE_GPUS stop change EMPTY_FOR_REBOOT FREE_GPUS EMPTY_FOR_REBOOT stop change EMPTY_FOR_REBOOT reboot "
            f"{CHANGE} {RESUME}",
        ),
        (
            {"change": [REBOOT]},
            {"empty_for_reboot": [RUNNING] * FOR_EVER},
            {},
            "rolled back",
            f"FREE_GPUS stop change EMPTY_FOR_REBOOT FREE_GPUS EMPTY_FOR_REBOOT {GO_BACK}",
        ),
        ({}, {"shortfall": ["a GPU is missing"] * 6}, {}, "rolled back", f"FREE_GPUS stop {CHANGE} {GO_BACK}"),
        (
            {"change": [FAILS], "roll_back": [FAILS]},
            {"explain": [AWAY]},
            {},
            "out of service",
            "FREE_GPUS stop change FREE_GPUS stop roll_back EXPLAIN strand",
        ),
        (
            {"resume": [Answer(fault="A GPU is lost.")]},
            {"free_gpus": [RUNNING]},
            {},
            "out of service",
            "FREE_GPUS resume EXPLAIN strand",
        ),
    ],
)
def test_the_course_of_a_node(scene, host, cluster, given, outcome, steps):
    made = scene(host, cluster, **given)
    assert (made.roll()[0], essence(made.host.steps)) == (outcome, steps)


@pytest.mark.parametrize("fault", [AWAY, DENIED])
@pytest.mark.parametrize("question", ["free_gpus", "restore", "shortfall", "lift"])
def test_nothing_is_rolled_back_or_given_up_for_the_cluster_s_fault(scene, question, fault):
    made = scene({}, {question: [fault] * FOR_EVER})
    with pytest.raises(ClusterAway, match=f"{fault} The node n1 may still be drained."):
        made.roll()
    assert not {"roll_back", "strand"} & set(made.host.steps)


PENDING = HostPlan(Verdict(Outcome.PENDING))
BEGUN = PENDING._replace(phase=Phase.DRAINING, cluster_node=NODE)
MISSING = {"find": [NoCluster("There is no kubeconfig.")], "node": [NoCluster("There is no kubeconfig.")]}


@pytest.mark.parametrize(
    ("plan", "script", "access", "has_drain_tasks", "outcome", "is_drained_by_us", "warns"),
    [
        (PENDING, {}, {}, False, "pending", True, False),
        (PENDING, {"find": [AWAY]}, {}, False, "pending", True, False),
        (PENDING, MISSING, {}, False, "pending", False, True),
        (PENDING, MISSING, {"is_required": True}, False, "blocked", False, False),
        (PENDING, {"find": [DENIED]}, {}, False, "blocked", False, False),
        (PENDING, {"find": [AWAY] * FOR_EVER}, {}, False, "blocked", False, False),
        (PENDING, {"find": [AWAY] * FOR_EVER, "is_ambient": [True]}, {}, False, "pending", False, True),
        (PENDING, {"find": [FORBIDDEN]}, {}, False, "pending", True, False),
        (PENDING, {"find": [FORBIDDEN] * FOR_EVER, "is_ambient": [True]}, {}, False, "blocked", False, False),
        (PENDING, {"find": [DENIED]}, {}, True, "pending", False, True),
        (PENDING, {}, {"is_required": True}, True, "pending", True, False),
        (PENDING, {"find": [DENIED]}, {"is_declined": True}, False, "pending", False, False),
        (PENDING, {"obstacle": ["A DaemonSet stays."]}, {}, False, "faulty", True, False),
        (BEGUN, {"obstacle": ["A DaemonSet stays."]}, {}, True, "pending", True, False),
        (BEGUN, MISSING, {}, False, "blocked", True, False),
        (BEGUN, {}, {"is_declined": True}, False, "pending", False, True),
        (HostPlan(Verdict(Outcome.UNCHANGED)), {"find": [DENIED]}, {}, False, "unchanged", False, False),
    ],
)
def test_whether_the_cluster_is_used(clock, plan, script, access, has_drain_tasks, outcome, is_drained_by_us, warns):
    warnings = []
    made = with_cluster(plan, HERE, ScriptedCluster(script, []).access(**access), "a", has_drain_tasks, warnings.append)
    assert (made.verdict.outcome.value, bool(made.cluster_node), bool(warnings)) == (outcome, is_drained_by_us, warns)


SICK = Hold(HEALTH, "Xid 48")
HELD = {"health_hold": [SICK] * 2, "would_resume": [False]}
REPAIR = "FREE_GPUS stop evidence change verify"


@pytest.mark.parametrize(
    ("host", "cluster", "outcome", "steps", "lifts"),
    [
        ({}, HELD, "repaired", f"{REPAIR} start RESTORE SHORTFALL {RESUME}", 2),
        (
            {"verify": [FAILS], "start": [Answer(is_sick=True)], "resume": [Answer(hold=SICK)]},
            HELD,
            "kept out",
            f"{REPAIR} FREE_GPUS stop roll_back verify start resume KEEP_OUT LIFT",
            1,
        ),
        (
            {"strand": [Answer(hold=SICK)]},
            HELD | {"shortfall": ["", *["a GPU is sick"] * 6]},
            "out of service",
            f"{REPAIR} start RESTORE SHORTFALL resume RESTORE SHORTFALL EXPLAIN strand KEEP_OUT",
            0,
        ),
    ],
)
def test_a_repair_lifts_the_node_s_quarantine_only_once_it_is_fit(scene, host, cluster, outcome, steps, lifts):
    scene = scene(host, cluster, job="repair")
    assert (scene.roll()[0], essence(scene.host.steps), scene.host.steps.count("LIFT")) == (outcome, steps, lifts)


def test_a_long_wait_asks_the_cluster_and_the_host_less_often(scene):
    made = scene({}, {"free_gpus": [RUNNING] * 2000}, drain_timeout=3600)
    outcome, steps = made.roll()
    counts = (steps.count("FREE_GPUS"), steps.count("phase"), len(made.said))
    assert (outcome, counts[0] < 600, counts[1] < 100, counts[2] < 40) == ("busy", True, True, True), counts
