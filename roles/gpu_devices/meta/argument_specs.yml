---
# Written by `make docs` from plugins/modules/devices.py.
argument_specs:
  main:
    short_description: Keep NVIDIA device nodes in place across boots
    description:
      - Installs a unit, ordered before the scheduler's agent, that creates the GPU, control and uvm nodes and their
        C(/dev/char) links, and sets persistence mode.
    options:
      gpu_devices_group:
        description:
          - The group of the GPU and control nodes, by name or id. Unset, the driver's default (root).
          - It is a module option, so on a host that is not idle it waits for the next load.
        type: raw
      gpu_devices_mode:
        description:
          - Their mode, in quotes, such as V("0660"). Unset, the driver's default (0666).
        type: raw
      gpu_devices_persistence_mode:
        description:
          - Keep the GPUs initialised while nothing uses them.
        type: bool
        default: true
      gpu_devices_allow_reboot:
        description:
          - Whether an idle host may be rebooted when the module will not unload. The role takes C(nvidia_driver_allow_reboot).
        type: bool
        default: false
      gpu_devices_state:
        description:
          - V(absent) removes what V(present) added. V(unmanaged) does nothing.
        type: str
        choices:
          - present
          - absent
          - unmanaged
        default: present
      gpu_devices_ignore_findings:
        description:
          - Ids of findings that neither stop the run nor warn.
        type: list
        elements: str
        default: []
