kind: narratives
description: Crash configurations read from the summaries of NHTSA's CISS
licence: NHTSA Crash Investigation Sampling System, coded by its technicians; US public domain

columns:
  CASEID: text
  CRASHYEAR: integer
  CRASHMONTH: integer
  MANCOLL:
    type: category
    description: Manner of collision
    codes:
      {0: not with a vehicle in transport, 1: rear end, 2: head on, 4: angle,
       5: same-direction sideswipe, 6: opposite-direction sideswipe, 9: unknown}
  SUMMARY: text
  month_start:
    type: date
    sql: TRY(make_date(CRASHYEAR, CRASHMONTH, 1))
    description: The first day of the month; the files give no day

id: CASEID
date: month_start
cluster: record_id
text: SUMMARY

target:
  column: MANCOLL
  classes:
    rear_end: 1
    side_impact: 4
    sideswipe_same: 5
    sideswipe_opposite: 6
    head_on: 2
    single_vehicle: 0

split:
  strategy: dates
  train: [2017-01-01, 2020-12-31]
  holdout: [2021-01-01, 2021-12-31]

experiments:
  main:
    reader: local
