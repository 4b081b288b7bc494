"""The driver and CUDA, with real apt and dnf, against look-alikes of NVIDIA's and Canonical's repositories."""

import pytest
from lab import switch, vendors
from lab.lookalike import WITHOUT_FABRIC_MANAGER
from lab.spec import gpus

H100 = gpus("h100", (0, 1))


def assert_driver(machine, version, flavour, source="nvidia"):
    driver = machine.facts()["driver"]
    assert [driver[f"{side}_version"] for side in ("loaded", "installed", "library")] == [version] * 3
    assert all(version in package for package in driver["packages"].values()), driver["packages"]
    assert (driver["kernel_module"], driver["source"], driver["pinned"]) == (flavour, source, True)
    return driver["packages"]


def upgrade(machine):
    machine.run("dnf -y upgrade" if machine.spec.is_el else "apt-get -qy full-upgrade")


def installed(machine, pattern):
    query = (
        "rpm -qa --qf '%{NAME} %{VERSION}\\n' 2>/dev/null"
        if machine.spec.is_el
        else "dpkg -l | awk '/^ii/ {print $2, $3}'"
    )
    return dict(line.split() for line in machine.run(f"{query} | grep -E '{pattern}' || true").splitlines())


@pytest.mark.parametrize("distribution", ["ubuntu 24.04", "rocky 9.4"])
def test_through_the_branches_with_fabric_manager_in_step(boot, distribution):
    machine = boot(distribution=distribution, gpus=H100, nvswitches=2, mirror=True)
    path = (
        ("535", "auto", "535.309.01", "proprietary"),
        ("620", "auto", "620.70.06", "open"),
        ("595", "proprietary", "595.112.07", "proprietary"),
        ("580", "open", "580.95.05", "open"),  # the newer 580 has no Fabric Manager
        ("570.211.01", "auto", "570.211.01", "open"),
    )
    for asked, module, version, flavour in path:
        result = machine.play(
            roles=[
                {
                    "role": "gpufleet.nvidia.nvidia_driver",
                    "nvidia_driver_version": asked,
                    "nvidia_driver_kernel_module": module,
                    "nvidia_driver_source": "nvidia",
                }
            ]
        )
        assert result.status == 0, result.output
        upgrade(machine)
        assert any("fabric" in name or "fmdrv" in name for name in assert_driver(machine, version, flavour))
        assert machine.run("systemctl is-active nvidia-fabricmanager") == "active"
    assert "Take a version that has one" in machine.refusal(nvidia_driver_version=WITHOUT_FABRIC_MANAGER)
    machine.settle(nvidia_driver_state="absent")
    assert installed(machine, "nvidia") == {}


@pytest.mark.parametrize(
    ("distribution", "architecture"),
    [
        ("ubuntu 20.04", "x86_64"),
        ("ubuntu 22.04", "aarch64"),
        ("ubuntu 26.04", "x86_64"),
        ("debian 11", "x86_64"),
        ("debian 13", "x86_64"),
        ("rhel 8.10", "x86_64"),
        ("almalinux 10.0", "x86_64"),
    ],
)
def test_a_bare_host_gets_the_newest_long_term_branch(boot, distribution, architecture):
    machine = boot(distribution=distribution, architecture=architecture, gpus=H100, mirror=True)
    machine.settle(nvidia_driver_source="nvidia")
    assert_driver(machine, "620.70.06", "open")


@pytest.mark.parametrize("distribution", ["ubuntu 24.04", "rocky 9.4", "debian 12"])
def test_a_downgrade_takes_every_member_and_the_pin_spares_others(boot, distribution):
    machine = boot(distribution=distribution, gpus=gpus("v100", (0,)), mirror=True)
    machine.converge(nvidia_driver_source="nvidia")
    assert_driver(machine, "580.196.07", "proprietary")
    machine.run(
        "dnf -y install nvidia-container-toolkit-1.17.0"
        if machine.spec.is_el
        else "apt-get -qy install nvidia-container-toolkit=1.17.0-1"
    )
    machine.settle(nvidia_driver_version="580.95.05")
    upgrade(machine)
    assert "nvidia-persistenced" in assert_driver(machine, "580.95.05", "proprietary")
    assert installed(machine, "container")["nvidia-container-toolkit"].startswith("1.18")
    assert "580.196" not in str(installed(machine, "nvidia|cuda"))


def test_a_metapackage_that_was_installed_by_hand_is_no_pin(boot):
    machine = boot(distribution="ubuntu 24.04", gpus=H100)
    machine.write("/etc/apt/sources.list.d/cuda.list", "deb [trusted=yes] file:/srv/vendors/ubuntu2404/x86_64 /\n")
    machine.run("apt-get -q update; apt-get -qy install nvidia-open=595.112.07-1ubuntu1")
    assert installed(machine, "nvidia-dkms")["nvidia-dkms-open"].startswith("620")
    machine.settle(nvidia_driver_version="595.112.07-1ubuntu1", nvidia_driver_add_repos=False)
    assert "nvidia-open" in assert_driver(machine, "595.112.07", "open")
    assert machine.run("ls /etc/apt/sources.list.d").split() == ["cuda.list", "ubuntu.sources"]


def test_canonical_s_stub_for_the_next_branch_is_seen_through(boot):
    machine = boot(distribution="ubuntu 24.04", gpus=H100)
    assert "stub for another driver" in machine.refusal(nvidia_driver_version="570.211.01-0ubuntu1.24.04.1")
    machine.settle(nvidia_driver_version=570)
    upgrade(machine)
    assert "nvidia-headless-570-server-open" in assert_driver(machine, "570.211.01", "open", "distro")
    machine.settle(
        nvidia_driver_version=580,
        nvidia_driver_packages=["nvidia-headless-{branch}-server", "nvidia-utils-{branch}-server"],
    )
    assert_driver(machine, "580.95.05", "proprietary", "distro")


def test_from_debian_s_packages_to_nvidia_s(boot):
    machine = boot(driver="newer", mirror=True)
    machine.settle(nvidia_driver_version="580")
    assert_driver(machine, "580.196.07", "proprietary")


def test_dnf_keeps_other_locks_switches_the_stream_and_refuses_foreign_removals(boot):
    machine = boot(distribution="rocky 9.4", gpus=H100, mirror=True)
    machine.converge(nvidia_driver_version="570")
    machine.run("dnf -y versionlock add bash; dnf -y install site-monitor")
    machine.settle(nvidia_driver_version="580")
    assert "580-open [e]" in machine.run("dnf module list --enabled nvidia-driver")
    locks = machine.run("dnf -q versionlock list")
    assert ("bash-0:5.1.8" in locks, "570" in locks, "nvidia-driver-cuda-3:580.196.07-1.el9.*" in locks) == (
        True,
        False,
        True,
    )
    assert "would also remove site-monitor" in machine.refusal(nvidia_driver_state="absent")


def test_dnf_names_epel_when_dkms_is_missing(boot):
    machine = boot(distribution="rocky 9.4", mirror=True)
    machine.run("rm /etc/yum.repos.d/epel.repo")
    assert "dkms comes from EPEL" in machine.refusal()


@pytest.mark.parametrize("distribution", ["ubuntu 24.04", "rocky 9.4"])
def test_the_key_is_checked_and_a_proxy_is_used(boot, distribution):
    machine = boot(distribution=distribution)
    wanted = {
        "nvidia_driver_source": "nvidia",
        "nvidia_driver_repository_url": switch.BEHIND_PROXY + "/{distro}/{arch}",
    }
    assert "cannot fetch http://mirror.invalid" in machine.refusal(**wanted)
    wanted["nvidia_driver_proxy"] = switch.PROXY
    message = machine.refusal(**wanted)
    assert ("[repository-key-mismatch]" in message, vendors.fingerprint() in message) == (True, True)
    machine.converge(**wanted, nvidia_driver_repository_fingerprint=vendors.fingerprint())
    assert_driver(machine, "620.70.06", "open")


def test_what_cannot_work_is_refused_from_pci_ids_alone(boot):
    machine = boot(gpus=gpus("v100", (0,)))
    assert 'nvidia_driver_version: "580"' in machine.refusal(nvidia_driver_version=595)
    assert "[open-module-unsupported-gpu]" in machine.refusal(nvidia_driver_kernel_module="open")
    message = machine.refusal(nvidia_driver_version="470", cuda_toolkit_version=13.0)
    assert ("[cuda-unsupported-gpu]" in message, "[driver-too-old-for-cuda]" in message) == (True, True)
    assert (
        "[cuda-unsupported-gpu]"
        in machine.play(roles=[{"role": "gpufleet.nvidia.cuda_toolkit", "cuda_toolkit_version": "13.0"}]).failure
    )
    assert "Put it in quotes" in machine.refusal(nvidia_driver_version=470.8)
    mixed = boot("mixed", gpus=gpus("v100", (0,)) + gpus("b200", (1,), (1,)), distribution="ubuntu 24.04", mirror=True)
    assert "No one driver serves" in mixed.refusal()


def test_a_gpu_newer_than_the_tables_is_a_warning(boot):
    machine = boot(gpus=gpus("future", (0,)), distribution="ubuntu 24.04", mirror=True)
    assert "[unknown-gpu]" in machine.converge(nvidia_driver_version="620").output
    assert_driver(machine, "620.70.06", "open")


@pytest.mark.parametrize("distribution", ["ubuntu 24.04", "rocky 9.4"])
def test_cuda_toolkits(boot, distribution):
    machine = boot(distribution=distribution, gpus=H100, mirror=True)
    wanted = {"nvidia_driver_version": "570", "cuda_toolkit_version": [12.4, "12.9.0"], "cuda_toolkit_default": 12.4}
    wanted["nvidia_driver_source"] = "nvidia"
    assert machine.converge("--check", **wanted).results("cuda_toolkit")["host"]["changed"]
    machine.settle(**wanted)
    upgrade(machine)
    assert machine.run("bash -lc nvcc; /usr/local/cuda-12.9/bin/nvcc").split() == ["12.4.127", "12.9.37"]
    cuda = machine.facts()["cuda"]
    assert ([toolkit["version"] for toolkit in cuda["toolkits"]], cuda["default"]) == (["12.4.1", "12.9.0"], "12.4.1")

    machine.converge(cuda_toolkit_version="12.9.1")
    assert machine.run("bash -lc nvcc") == "12.9.79"
    assert "libnvidia-nscq" in machine.refusal(cuda_toolkit_version="12.6")
    assert "On offer: 12.4.1, " in machine.refusal(cuda_toolkit_version="12.8")
    assert "cuda_toolkit_compat: true" in machine.refusal(cuda_toolkit_version="13.0")
    machine.settle(cuda_toolkit_version="13.0", cuda_toolkit_profile="runtime", cuda_toolkit_compat=True)
    assert set(installed(machine, "13-0")) == {
        "cuda-libraries-13-0",
        "cuda-cudart-13-0",
        "libcublas-13-0",
        "cuda-compat-13-0",
    }
    assert "/usr/local" not in machine.run("ldconfig; ldconfig -p")
    assert_driver(machine, "570.211.01", "open")

    machine.converge(cuda_toolkit_version="12.9", cuda_toolkit_state="absent")
    assert (installed(machine, "12-9"), len(installed(machine, "12-4"))) == ({}, 5)
    machine.settle(cuda_toolkit_state="absent")
    assert installed(machine, "cu.*-1[23]-") == {}
    assert not machine.exists("/usr/local/cuda")


def test_a_site_written_for_nvidia_s_role(boot):
    machine = boot(distribution="ubuntu 22.04", nouveau=True)
    variables = {
        "nvidia_driver_branch": "535",
        "nvidia_driver_ubuntu_branch": "570",
        "nvidia_driver_ubuntu_install_from_cuda_repo": "yes",
        "nvidia_driver_ubuntu_cuda_repo_baseurl": f"{switch.MIRROR}/ubuntu2204/x86_64",
        "nvidia_driver_repository_fingerprint": vendors.fingerprint(),
        "nvidia_driver_module_params": "options nvidia NVreg_EnableGpuFirmware=0\n",
        "nvidia_driver_persistence_mode_on": True,
        "nvidia_driver_skip_reboot": False,
    }
    run = machine.play(roles=[{"role": "gpufleet.nvidia.nvidia_driver", **variables}])
    assert run.status == 0, run.output
    assert_driver(machine, "570.211.01", "open")
    assert "EnableGpuFirmware: 0" in machine.read("/proc/driver/nvidia/params")
    assert machine.facts()["gpus"][0]["persistence_mode"]
    assert not machine.play(vars=variables, roles=["gpufleet.nvidia.nvidia_driver"]).changed
    assert "contradict each other" in machine.refusal(nvidia_driver_skip_reboot=True, nvidia_driver_allow_reboot=True)
