# Phrases that the rules know, by kind and value. The longest phrase at a place wins.
# In a phrase, `a|b` is either word and a word in brackets is optional.

numbered:
  "":
    - v|vehicle|vehicles|unit|units|car (number|no) 1|2|3|4|5|6|7|8|9|10|11|12|13|14|15
    - v|vehicle|unit (number) one|two|three|four|five|six
    - driver 1|2|3|4
    - vehicle|unit b|c
party:
  insured: [insured|policyholder (vehicle|driver|car), i, my|our vehicle|car|truck]
  claimant: [claimant (vehicle|driver|car)]
  other: [other vehicle|driver|car|party, third party (vehicle|driver)]
vehicle:
  "":
    - vehicle|car|auto|automobile|sedan|coupe|hatchback|wagon|suv|truck|pickup|van|minivan|bus|taxi|cab
    - av|semi|tractor|trailer|motorcycle|motorcyclist|moped|motorist|ambulance|lorry|shuttle|streetcar
    - scooter|scooterist
    - acura|audi|bmw|buick|cadillac|chevrolet|chevy|chrysler|dodge|fiat|ford|gmc|honda|hyundai|infiniti
    - jaguar|jeep|kia|lexus|mazda|mercedes|mitsubishi|nissan|porsche|subaru|tesla|toyota|volkswagen|volvo
everyone:
  "": ["both|all (the) (2|3|4|5|two|three|four|five) vehicles|cars|parties|units", the (two) vehicles]
person:
  pedestrian: [pedestrian|pedestrians|jogger|jaywalker|skateboarder, person|man|woman|child walking|crossing|standing]
  cyclist: [cyclist|cyclists|bicyclist|bicyclists|bicycle|bike|pedalcyclist|pedacyclist|pedalcycle|ebike]
object:
  "":
    - tree|trees|pole|poles|post|posts|guardrail|guardrails|rail|barrier|barriers|wall|fence|fencing|curb|kerb|curbing
    - ditch|embankment|culvert|sign|signs|signpost|mailbox|mailboxes|hydrant|building|house|boulder|rock|rocks|ground
    - bush|bushes|shrub|shrubbery|brush|stump|bollard|pillar|abutment|attenuator|median|island|debris|pothole|snowbank
    - deer|animal|dog|cow|horse|elk|moose|bear|object|gate|barrel|barrels|cone|barricade|dumpster|train|bridge|cable

compass:
  north: [north|northerly|northward|northern]
  south: [south|southerly|southward|southern]
  east: [east|easterly|eastward|eastern]
  west: [west|westerly|westward|western]
  northeast: [northeast|northeasterly, north east|easterly]
  northwest: [northwest|northwesterly, north west|westerly]
  southeast: [southeast|southeasterly, south east|easterly]
  southwest: [southwest|southwesterly, south west|westerly]
bound:
  north: [northbound, north bound]
  south: [southbound, south bound]
  east: [eastbound, east bound]
  west: [westbound, west bound]
  northeast: [northeastbound, northeast bound, north eastbound, north east bound]
  northwest: [northwestbound, northwest bound, north westbound, north west bound]
  southeast: [southeastbound, southeast bound, south eastbound, south east bound]
  southwest: [southwestbound, southwest bound, south westbound, south west bound]
relation:
  same: [same direction, same (travel) lane, behind, ahead of, following, (left|right) adjacent (turn|travel|traffic) lane|lanes, next lane, lane splitting, beside|alongside]
  opposite: [opposite|opposing direction|directions|way, oncoming, wrong way|direction]
  crossing: [intersecting|perpendicular, cross|side street]

movement:
  straight:
    - straight
    - through on (the|a) green|amber|yellow|red
    - to pass through
    - proceeding|proceeded|going|passing|passed|pass|traveling|continued|continuing through
  # Under way, which is straight ahead unless the narrative says more.
  moving: [traveling|traveled|driving|heading|headed|proceeding|going|moving]
  starting: [accelerated|accelerating|proceeded, pulled|pulling out|forward|away, parked position|space|spot, entered|enter the intersection, began|started to move|proceed|accelerate]
  slowing:
    - slowing|slowed|slows|decelerating|decelerated|braking|braked|stopping
    - slowing|coming to a stop
    - began|started to slow|decelerate|brake|stop
  stopped:
    - stopped|stationary|stalled|disabled|waiting|idling
    - came|come|brought|slowed to a (complete|full) stop
    - double parked
    - brought the|their|his|her vehicle|car to a (complete|full) stop
    - at a (complete|full) stop|standstill
  parked: [parked|unoccupied|unattended]
  left_turn:
    - turn|turns|turned|turning left
    - turn|turns|turned|turning to the left
    - left (hand|handed) turn|turning
    - make|makes|made|making a left
  right_turn:
    - turn|turns|turned|turning right
    - turn|turns|turned|turning to the right
    - right (hand|handed) turn|turning
    - make|makes|made|making a right
  # To a side that only the heading afterwards tells.
  turn: [turn|turns|turned|turning]
  u_turn: [(left) u turn|turned|turning]
  lane_change:
    - change|changes|changed|changing|switched|switching lane|lanes
    - change|changes|changed|changing|switched|switching into|to|from
    - lane change|changes|changing
    - merge|merges|merged|merging
    - cut|cutting in|into
  passing: [passing|passed|overtaking|overtook|overtake, to pass]
  backing: [backing|backed|backs|reversing|reversed|reverses, in reverse, rolled|rolling back|backward|backwards]
  curve: [(left|right) (hand) curve|curves|bend, curved|curving]

contact:
  plain:
    - struck|strike|strikes|striking|hit|hits|hitting|contacted|contacting|contacts|impacted|impacting
    - collided|collides|colliding|collide|crashed|clipped|clipping|bumped|tapped|slammed|smashed|sustained
    - made|make|makes|making (minor|light|slight|initial) contact|impact
    - came|come|coming in|into contact
    - contact was made
    - contact made
    - ran|run|runs|running into|over
    - drove|rode|slid|skidded|rolled|bumped|crashed into
    - to contact|impact
  # A noun as often as a verb: it counts only if the narrative has no verb of contact.
  noun: [contact|impact|impacts|collision]
  backed: [backed|reversed|backs|reverses|backing|reversing into]
  rear_ended: [rear end|ended|ends|ending]
  broadsided: [t bone|boned|bones|boning, broadside|broadsided]
  head_on: [(came|met) nose to nose, head on into]
  sideswiped: [sideswipe|sideswiped|sideswipes|sideswiping|swiped|scraped|grazed|brushed, side swipe|swiped|swiping]
  rollover: [rolled|rollover|overturn|overturned|overturning|flipped|tripped, roll over]
manner:
  head_on: [head on]
  from_behind: [from behind, from the rear]
damage:
  "": [damage|damages|damaged|damaging|dent|dented|scratch|scratches|scratching, point of impact, impact to]

plane:
  front: [front|frontal|hood|grille|nose|headlight]
  rear: [rear|back|trunk|tailgate|hatch|taillight, back end]
  left: [left]
  right: [right]
  side: [side|sides|flank]
  panel: [door|doors|fender|quarter|wheel|wheels|tire|tires]
  mirror: [mirror|mirrors, rear|side view mirror|mirrors, rearview|sideview mirror]
  other: [undercarriage|underside|bottom|top|roof]
  part: [plane|planes|end|bumper|corner|panel|area|portion|hand|center|passenger]

# Phrases that hold a word above without its meaning.
idiom:
  "":
    - left|right|center (hand) turn|turning (only) lane|lanes|bay|signal|arrow|pocket
    - turn|turning lane|lanes|bay|signal|arrow|pocket
    - quarter turn|turns
    - left|right (hand) lane|lanes|shoulder
    - left the
    - left its lane|travel
    - right of way
    - in front
    - call|called back
    - back on|onto|into|across|to
    - non|no contact|contacted
    - hit and run
    - at a stop sign|light
    - stop sign|signs
    - without stopping
    - oncoming|opposing traffic
    - passed out
    - bike|bicycle lane|lanes|path|rack
    - pedestrian crosswalk|signal|bridge|traffic|walkway
    - pedestrian (yield|crossing) sign
    - prior to (the) impact|contact|collision
    - no pedestrian|pedestrians|cyclist|cyclists
    - no other vehicle|vehicles
    - prior|old|previous|existing damage
    - motor vehicle
    - straight road|roadway|section|level
    - turned green|red|yellow|amber
    - impact attenuator
    - traffic stopped|slowed
    - stopped|slowing|slowed traffic|vehicles
    - parked vehicles|cars
    - left|right most
    - vehicles|cars (legally) parked

# Other words that are looked for when a fused word is split.
plain:
  "":
    - and|the|was|were|at|on|in|into|onto|of|by|to|for|from|with|when|then|while|as|had|has|not|up|out|off|its
    - light|red|green|lane|lanes|intersection|traffic|street|road|avenue|ave|st|rd|crosswalk|states|stated|says
    - roadside|curbside|hillside|inside|outside|turnout|turnoff|near|lights|per|stmt|entering|approaching|involved
    - within|trafficway|crossover|intending|intended|overpass|railroad|railway|upright|upside|nearby|rightmost|leftmost
    - attempting|sidewall|backseat|bypass|outback|handrail|crossroad
