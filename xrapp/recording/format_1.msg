# The types of format 1, for a file in which damage has taken its own copy.
================================================================================
MSG: xrapp_msgs/Pose
float64[3] position
float64[4] rotation
================================================================================
MSG: xrapp_msgs/Hand
float64 scale
float64 confidence
float64 pinch
float32[182] joints
uint8 side
bool valid
================================================================================
MSG: xrapp_msgs/ShownHand
float64 opacity
float64 scale
float64 confidence
float64 pinch
float32[182] joints
uint8 side
bool valid
uint8 status
uint8 gestures
================================================================================
MSG: xrapp_msgs/Body
float32[154] joints
float32[66] offsets
uint8[22] source
================================================================================
MSG: xrapp_msgs/Person
float64 time
uint32 jumps
string name
string avatar
Pose[] head
ShownHand[] hands
Body[] body
================================================================================
MSG: xrapp_msgs/Controller
float64 trigger
float64 squeeze
uint32 buttons
uint8 side
Pose grip
Pose aim
================================================================================
MSG: xrapp_msgs/Intent
float64[2] stick
float64[2] move
float64 face
================================================================================
MSG: xrapp_msgs/Reading
float64 device_time
Pose[] head
Hand[] hands
Controller[] controllers
================================================================================
MSG: xrapp_msgs/Markers
float64 time
string names  # each ends with a line feed
float32[] positions
float32[] unlabelled
string body_names
float32[] bodies
================================================================================
MSG: xrapp_msgs/SharedObject
uint32 grab
bool held
bool passable
string id
string owner
float32[] values
================================================================================
MSG: xrapp_msgs/Leaf
float64 angle
float64[3] front_handle
float64[3] back_handle
================================================================================
MSG: xrapp_msgs/Door
bool held_left
bool held_right
string id
Leaf[] leaves
================================================================================
MSG: xrapp_msgs/Prop
string id
Pose pose
string holder
================================================================================
MSG: xrapp_msgs/Shape
float64[3] position
float64[4] rotation
float64[3] size
float64[3] colour
uint8 kind  # box, sphere, cylinder, model
string model
================================================================================
MSG: xrapp_msgs/Label
float64[3] position
float64 height
float64[3] colour
string text
================================================================================
MSG: xrapp_msgs/Note
string name
string json
================================================================================
MSG: xrapp_msgs/Frame
float64 time
float64 room_time
Reading reading
Reading[] skipped
Note[] commands
Markers[] markers
Intent[] intent
Person[] peers
SharedObject[] shared
================================================================================
MSG: xrapp_msgs/State
float64 time
float64 room_time
Note[] events
Pose origin
Person me
Person[] others
Door[] doors
Prop[] props
Markers[] markers
Markers[] fitted
SharedObject[] shared
Shape[] shapes
Label[] labels
================================================================================
MSG: xrapp_msgs/Snapshot
string json
