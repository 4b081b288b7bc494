---
# A node of a real Slurm cluster is repartitioned, rebooted and given another driver, while jobs run on the other node.
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - side_effect repartition.yml
    - verify
    - idempotence
    - side_effect # a reboot
    - verify
    - side_effect driver.yml
    - verify
    - verify elsewhere.yml
    - destroy
