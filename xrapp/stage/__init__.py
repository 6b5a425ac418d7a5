"""The live optical stage: its subjects, their bodies at each tick, and its alignment with a headset.

`state` and what it holds are stepped by the World, and replay exactly. `services` and what it holds do the
slow work beside the loop, and their results reach the World as commands.
"""
