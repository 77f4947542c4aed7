# Shorthand and what it stands for, in any case. A study's own entries replace these.
# The driver's side is the left: where traffic keeps left, a study swaps those entries.

# Parties
iv: insured vehicle
ivd: insured vehicle
insd: insured
ins: insured
ov: other vehicle
ovd: other vehicle
o/v: other vehicle
cv: claimant vehicle
cvd: claimant vehicle
clmt: claimant
clmnt: claimant
tp: third party
3rd party: third party
t/p: third party
tpv: third party vehicle
veh: vehicle
vehs: vehicles
drvr: driver
ped: pedestrian
peds: pedestrians
cyc: cyclist
m/c: motorcycle

# Headings
nb: northbound
sb: southbound
eb: eastbound
wb: westbound
n/b: northbound
s/b: southbound
e/b: eastbound
w/b: westbound
neb: northeastbound
nwb: northwestbound
seb: southeastbound
swb: southwestbound
ne/b: northeastbound
nw/b: northwestbound
se/b: southeastbound
sw/b: southwestbound
n: north
s: south
e: east
w: west
ne: northeast
nw: northwest
se: southeast
sw: southwest
dir: direction
opp: opposite

# Movements
l: left
r: right
lt: left
rt: right
lft: left
l/t: left turn
r/t: right turn
lht: left turn
rht: right turn
u/t: u turn
uturn: u turn
l/c: lane change
chg: change
chgd: changed
chng: change
ln: lane
lns: lanes
trav: traveling
trvl: traveling
travelling: traveling
travelled: traveled
stpd: stopped
prkd: parked
pkd: parked
rev: reversing
str: straight
strt: straight
thru: through

# Planes and impacts
d/s: left side
ds: left side
driver side: left side
drivers side: left side
p/s: right side
ps: right side
passenger side: right side
passengers side: right side
frt: front
fr: front
f/e: front end
lf: left front
l/f: left front
rf: right front
r/f: right front
lr: left rear
l/r: left rear
rr: right rear
r/r: right rear
qtr: quarter
bmpr: bumper
r/e: rear end
r/ed: rear ended
r/ended: rear ended
rearended: rear ended
s/s: sideswiped
s/swiped: sideswiped
h/o: head on
tboned: t boned
dmg: damage
poi: point of impact

# The rest
w/: with
w/o: without
b/c: because
"&": and
"@": at
int: intersection
i/s: intersection
xwalk: crosswalk
x/walk: crosswalk
hwy: highway
p/lot: parking lot
