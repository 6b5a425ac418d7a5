"""Motion made by our own code: a gait synthesiser, and the default library that it fills.

    route = steer([Move(1.0), Move(3.0, velocity=(0.0, -1.3)), Move(2.0)])
    clip = synthesise("walk", route)

`route` says where the body goes, `acting` what the upper body does on the way, and `synthesis` is the one
way in. Behind it, `pace` holds the figures of gait by speed, `footsteps` plans where and when each foot
lands, and `feet`, `trunk`, `arms` and `limbs` pose the body. `courses` lists the clips of `library`.
"""
