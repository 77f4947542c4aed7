description: Severity of collisions in Montréal, from the SAAQ's reports (French or English files)
licence: "Société de l'assurance automobile du Québec, Rapports d'accident, CC BY 4.0"

columns:
  AN: {type: integer, aliases: [YEAR], description: Year}
  NO_SEQ_COLL: {type: text, aliases: [ID]}
  REG_ADM: {type: category, aliases: [REGION], description: Region}
  GRAVITE:
    type: category
    aliases: [SEVERITY]
    spellings:
      Material damage below the reporting threshold: Dommages matériels inférieurs au seuil de rapportage
      Material damage only: Dommages matériels seulement
      Minor: Léger
      Fatal or serious: Mortel ou grave
  NB_VICTIMES_TOTAL:
    {type: category, aliases: [NUM_VICTIMS], known: later, description: Number of victims}
  IND_PIETON:
    <<: &yes-or-no {type: category, codes: {O: "yes", N: "no"}, spellings: {Y: O}}
    aliases: [PED]
    known: later
    description: A pedestrian was a victim
  CD_ZON_TRAVX_ROUTR: {<<: *yes-or-no, aliases: [RDWX], description: Roadworks}
  MS_ACCDN:
    type: category
    aliases: [MONTH]
    description: Month
    codes:
      {1: January, 2: February, 3: March, 4: April, 5: May, 6: June, 7: July, 8: August,
       9: September, 10: October, 11: November, 12: December}
  HR_ACCDN: {type: category, aliases: [HOUR], description: Time of day}
  JR_SEMN_ACCDN:
    type: category
    aliases: [WKDY_WKND]
    description: Day
    codes: {SEM: weekday, FDS: weekend}
    spellings: {WKDY: SEM, WKND: FDS}
  CD_GENRE_ACCDN:
    type: category
    aliases: [ACCDN_TYPE]
    description: Collision with
    codes:
      véhicule: vehicle
      piéton: pedestrian
      cycliste: cyclist
      animal: animal
      objet fixe: fixed object
      sans collision: no collision
      autre: other
    spellings:
      vehicle: véhicule
      pedestrian: piéton
      cyclist: cycliste
      fixed object: objet fixe
      no collision: sans collision
      other: autre
  NB_VEH_IMPLIQUES_ACCDN:
    type: category
    aliases: [NUM_VEH]
    description: Vehicles
    codes: {1: one, 2: two, 9: three or more}
  IND_AUTO_CAMION_LEGER: {<<: *yes-or-no, aliases: [LT_TRK], description: Car or light truck}
  IND_VEH_LOURD: {<<: *yes-or-no, aliases: [HVY_VEH], description: Heavy vehicle}
  IND_MOTO_CYCLO: {<<: *yes-or-no, aliases: [MTRCYC], description: Motorcycle or moped}
  IND_VELO: {<<: *yes-or-no, aliases: [BICYC], description: Bicycle}
  VITESSE_AUTOR: {type: category, aliases: [SPD_LIM], description: Speed limit (km/h)}
  CD_ETAT_SURFC:
    type: category
    aliases: [RD_COND]
    description: Surface
    codes:
      {11: dry, 12: wet, 13: standing water, 14: gravel, 15: slush, 16: snow, 17: packed snow,
       18: ice, 19: mud, 20: oil, 99: other}
  CD_ECLRM:
    type: category
    aliases: [LIGHT]
    description: Light
    codes: {1: day, 2: dusk, 3: "night, lit", 4: "night, unlit"}
  CD_ENVRN_ACCDN:
    type: category
    aliases: [ZONE]
    description: Surroundings
    codes: {1: school, 2: residential, 3: business, 4: industrial, 5: rural, 6: forest, 9: other}
  CD_CATEG_ROUTE:
    type: category
    aliases: [PUB_PRIV_RD]
    description: Road category
    codes: {1: public road, 2: off the public road}
  CD_ASPCT_ROUTE:
    type: category
    aliases: [ASPECT]
    description: Alignment
    codes: {Droit: straight, Courbe: curve}
    spellings: {Straight: Droit, Curve: Courbe}
  CD_LOCLN_ACCDN:
    type: category
    aliases: [LONG_LOC]
    description: Location
    codes:
      {12: at a junction, 33: near a junction, 34: between junctions, 40: shopping centre,
       69: bridge or tunnel, 99: other}
  CD_CONFG_ROUTE:
    type: category
    aliases: [RD_CONFG]
    description: Road layout
    codes: {1: one-way, 23: two-way, 45: divided, 9: other}
  CD_COND_METEO:
    type: category
    aliases: [WEATHER]
    description: Weather
    codes:
      {11: clear, 12: overcast, 13: fog, 14: rain, 15: downpour, 16: wind, 17: snow,
       18: blowing snow, 19: freezing rain, 99: other}
  month_start:
    type: date
    sql: TRY(make_date(AN, MS_ACCDN::INTEGER, 1))
    description: The first day of the month; the reports give no day

id: NO_SEQ_COLL
date: month_start
cluster: record_id

target:
  column: GRAVITE
  classes:
    damage: [Dommages matériels inférieurs au seuil de rapportage, Dommages matériels seulement]
    minor: Léger
    serious: Mortel ou grave
  focus: serious

population: contains(REG_ADM, '(06)')

split:
  strategy: share
  holdout: 0.15

experiments:
  headline:
    description: Collisions with at most one blank among the 18 features
    max_blanks: 1
    features: &features
      time: [MS_ACCDN, HR_ACCDN, JR_SEMN_ACCDN]
      participants:
        [CD_GENRE_ACCDN, NB_VEH_IMPLIQUES_ACCDN, IND_AUTO_CAMION_LEGER, IND_VEH_LOURD,
         IND_MOTO_CYCLO, IND_VELO]
      environment:
        [VITESSE_AUTOR, CD_ETAT_SURFC, CD_ECLRM, CD_ENVRN_ACCDN, CD_CATEG_ROUTE, CD_ASPCT_ROUTE,
         CD_LOCLN_ACCDN, CD_CONFG_ROUTE, CD_COND_METEO]
  no_blank_cap:
    description: Every collision, however many fields are blank
    features: *features
  pedestrian:
    description: Collisions with a pedestrian
    filter: CD_GENRE_ACCDN = 'piéton'
    max_blanks: 1
    features: *features
