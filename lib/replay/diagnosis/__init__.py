"""Why episodes failed, from replaying them and reading the hidden truth. See docs/failures.md.

- `history`: a snapshot of the world at every step of a replay.
- `events`, `grasps`: what happened, as a list of events. `aim` measures each grasp and release.
- `causes`: which event decided the episode, and how far it got.
- `rescue`: the last moment from which the reference can still finish.
- `findings`: all of that for one episode, as plain values, cached so that a second call is quick.
- `tables`: `lib.diagnose` and `lib.events`.

Nothing here knows a task or a suite: all comes from `World.snapshot`.
"""
