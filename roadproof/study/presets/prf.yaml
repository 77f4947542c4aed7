description: Whether a crash on Brazil's federal highways is fatal
licence: Polícia Rodoviária Federal, Brazil, open government data

columns:
  id: text
  data_inversa: {type: date, order: day-first, description: Date}
  dia_semana:
    type: category
    description: Day of the week
    codes:
      {segunda-feira: Monday, terça-feira: Tuesday, quarta-feira: Wednesday, quinta-feira: Thursday,
       sexta-feira: Friday, sábado: Saturday, domingo: Sunday}
  horario: {type: time, description: Time of day}
  uf: {type: category, description: State}
  br: {type: category, description: Highway}
  km: {type: number, description: Kilometre post}
  municipio: {type: category, description: Town}
  causa_acidente: {type: category, known: later, description: "Cause, as the inquiry found it"}
  tipo_acidente: {type: category, description: Type of crash}
  classificacao_acidente: {type: category, description: Worst outcome}
  fase_dia: {type: category, description: Light}
  sentido_via: {type: category, description: Direction}
  condicao_metereologica: {type: category, description: Weather}
  tipo_pista: {type: category, description: Carriageway}
  tracado_via: {type: category, description: Alignment}
  uso_solo: {type: category, description: Urban}
  pessoas: {type: integer, description: People involved}
  mortos: {type: integer, known: later, description: Killed}
  feridos_leves: {type: integer, known: later, description: Slightly injured}
  feridos_graves: {type: integer, known: later, description: Seriously injured}
  ilesos: {type: integer, known: later, description: Unhurt}
  ignorados: {type: integer, known: later, description: Outcome unknown}
  feridos: {type: integer, known: later, description: Injured}
  veiculos: {type: integer, description: Vehicles}
  latitude: number
  longitude: number
  regional: {type: category, optional: true, description: Reporting division}
  delegacia: {type: category, optional: true, description: Reporting station}
  uop: {type: category, optional: true, description: Reporting unit}

id: id
date: data_inversa
place:
  latitude: latitude
  longitude: longitude
  bounds: {south: -34, north: 5.5, west: -74.5, east: -32}

target:
  column: classificacao_acidente
  classes:
    not_fatal: [Com Vítimas Feridas, Sem Vítimas]
    fatal: Com Vítimas Fatais
  focus: fatal

split:
  strategy: dates
  train: [2020-01-01, 2021-03-31]
  validation: [2021-04-01, 2021-06-30]
  holdout: [2021-07-01, 2021-12-31]

experiments:
  main:
    features:
      time: [dia_semana, horario, fase_dia]
      place: [uf, br, km, municipio, latitude, longitude]
      road: [sentido_via, tipo_pista, tracado_via, uso_solo, condicao_metereologica]
      crash: [tipo_acidente, veiculos]
    models:
      metric: average_precision
      derived:
        - {latitude: latitude, longitude: longitude}
        - {rate: [uf, br]}
        - {rate: [uf, br, km], widths: {km: [0.1, 1, 10]}}
