description: Whether an accident has a major impact on traffic, from one consistent feed
licence: US Accidents (Moosavi et al., 2019), CC BY-NC-SA 4.0. For non-commercial use only.

columns:
  ID: text
  Source: category
  Severity: {type: category, description: "Impact on traffic, from 1 to 4"}
  Start_Time: {type: datetime, description: Time}
  End_Time: {type: datetime, known: later}
  Start_Lat: {type: number, description: Latitude}
  Start_Lng: {type: number, description: Longitude}
  End_Lat: {type: number, known: later, optional: true}
  End_Lng: {type: number, known: later, optional: true}
  Distance(mi): {type: number, known: later}
  Description: text
  Street: category
  City: category
  County: category
  State: category
  Zipcode: text
  Country: category
  Timezone: category
  Airport_Code: category
  Weather_Timestamp: datetime
  Temperature(F): number
  Wind_Chill(F): number
  Humidity(%): number
  Pressure(in): number
  Visibility(mi): number
  Wind_Direction:
    type: category
    spellings: {Calm: CALM, North: N, East: E, South: S, West: W, Variable: VAR}
  Wind_Speed(mph): number
  Precipitation(in): number
  Weather_Condition: category
  Amenity: boolean
  Bump: boolean
  Crossing: boolean
  Give_Way: boolean
  Junction: boolean
  No_Exit: boolean
  Railway: boolean
  Roundabout: boolean
  Station: boolean
  Stop: boolean
  Traffic_Calming: boolean
  Traffic_Signal: boolean
  Turning_Loop: boolean
  Sunrise_Sunset: category
  Civil_Twilight: category
  Nautical_Twilight: category
  Astronomical_Twilight: category

id: ID
date: Start_Time
feed: Source
place:
  latitude: Start_Lat
  longitude: Start_Lng
  # From the Aleutians, across the 180th meridian, to the Virgin Islands.
  bounds: {south: 17, north: 72, west: 172, east: -64}

target:
  column: Severity
  classes:
    lesser: [1, 2, 3]
    major: 4
  focus: major

# The feeds label differently, and Source1 changed its scale during 2020.
population: Source = 'Source1' AND Start_Time >= DATE '2020-10-01'

split:
  strategy: dates
  train: [2021-01-01, 2022-03-31]
  validation: [2022-04-01, 2022-09-30]
  holdout: [2022-10-01, 2023-03-31]

experiments:
  main:
    description: The place, time, weather and road, as known when the accident is first reported
    features:
      place: [Start_Lat, Start_Lng, State, County, City, Street]
      time: [Start_Time, Sunrise_Sunset, Civil_Twilight]
      weather:
        [Temperature(F), Wind_Chill(F), Humidity(%), Pressure(in), Visibility(mi), Wind_Direction,
         Wind_Speed(mph), Precipitation(in), Weather_Condition]
      road:
        [Amenity, Bump, Crossing, Give_Way, Junction, No_Exit, Railway, Roundabout, Station, Stop,
         Traffic_Calming, Traffic_Signal]
    models:
      metric: average_precision
      derived:
        - {latitude: Start_Lat, longitude: Start_Lng, km: [0.2, 1, 5, 25, 125]}
        - {rate: [State, County]}
        - {rate: [State, City, Street]}
