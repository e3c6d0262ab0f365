not_convergent:
  salt.state: runs a job on minions, whose own states converge
  salt.function: runs a function on every run
  salt.runner: runs a runner on every run
  salt.parallel_runners: runs its runners on every run
  salt.wheel: runs a function on every run
  salt.wait_for_event: waits on every run
  event.send: sends an event on every run
  event.fire_master: sends an event on every run
  event.wait: acts only when watched
  saltutil.sync_*: run their functions on every run
