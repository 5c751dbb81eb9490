"""Fleets from tables and from logs of sessions."""

import numpy as np
import pandas as pd
import pytest

from games.files import Fleet, read_fleet
from tests.planner.samples import write
from vilab import ModelError

HEADER = "name,arrival,departure,kWh,kW"
TABLES = {
    "plain": [HEADER, "Zoë,18:30,06:00,40.5,11", "007,8:00,17:15,12,3.7"],
    "german": [
        "Fuhrpark 2024;;;;",
        "Fahrzeug;Leistung [kW];Energie [kWh];Ankunft;Abfahrt",
        "Zoë;11;40,5;18.30;6.00",
        ";;;;",
        "007;3,7;12;8.00;17.15",
        "Summe;14,7;52,5;;",
    ],
    "us": [
        "Vehicle ID\tPlug-in time\tPlug-out time\tEnergy needed\tBattery (kWh)\tMax power",
        "Zoë\t6:30 PM\t6 AM\t40.5 kWh\t60\t11 kW",
        "007\t8:00 am\t5:15:00 PM\t12 kWh\t50\t3.7 kW",
    ],
    "decimal hours": [HEADER, "Zoë,18.5,6,40.5,11", "007,8,17.25,12,3.7"],
    "fractions of a day": [HEADER, "Zoë,0.770833333,0.25,40.5,11", "007,0.33333333,0.71875,12,3.7"],
    "units row": [
        "name,start,end,energy,power",
        ",hh:mm,hh:mm,Wh,W",
        "Zoë,18:30,06:00,40500,11000",
        "007,08:00,17:15,12000,3700",
    ],
    "dated": [
        HEADER,
        "Zoë,2024-05-01 18:30,2024-05-02 06:00,40.5,11",
        "007,2024-05-01 08:00,2024-05-01 17:15,12,3.7",
    ],
    "dates apart": [
        "name,start date,start time,end date,end time,kWh,kW",
        "Zoë,2024-05-01,18:30,2024-05-02,06:00,40.5,11",
        "007,2024-05-01,08:00,2024-05-01,17:15,12,3.7",
    ],
}


def figures(fleet):
    return np.column_stack([fleet.arrival, fleet.departure, fleet.energy, fleet.power])


@pytest.mark.parametrize("name", TABLES)
def test_tables(tmp_path, name):
    fleet = read_fleet(write(tmp_path, TABLES[name]))
    assert fleet.names == ("Zoë", "007")
    np.testing.assert_allclose(figures(fleet), [[18.5, 6, 40.5, 11], [8, 17.25, 12, 3.7]])


def test_workbook_of_one_vehicle(tmp_path):
    times = pd.to_datetime(["18:30", "06:00"], format="%H:%M").time
    table = pd.DataFrame([["van", *times, 1.234, 11]], columns=HEADER.split(","))
    table.to_excel(tmp_path / "fleet.xlsx", index=False)
    np.testing.assert_allclose(figures(read_fleet(tmp_path / "fleet.xlsx")), [[18.5, 6, 1.234, 11]])


def test_a_row_may_stand_for_several_vehicles(tmp_path):
    rows = ["navn,quantity,arrival,departure,kWh,kW", "van,2,18,6,40,11", "bus,1,22,5,300,50"]
    fleet = read_fleet(write(tmp_path, rows))
    assert (fleet.names, fleet.energy.tolist()) == (("van (1)", "van (2)", "bus"), [40, 40, 300])


def test_sessions_are_not_taken_for_users(tmp_path):
    rows = [",".join(np.delete(row.split(","), 1)).replace("session", "id") for row in LOG]
    with pytest.raises(ModelError, match=r"names no users.*--fleet-day"):
        read_fleet(write(tmp_path, rows))


def test_options_fill_in_what_the_file_lacks(tmp_path):
    path = write(tmp_path, ["who,here,gone,need", "a,18,6,40", "a,19,7,30"])
    fleet = read_fleet(path, {"name": "who", "arrival": "here", "departure": "gone"}, power=22)
    assert fleet.names == ("a (1)", "a (2)")
    np.testing.assert_allclose(figures(fleet), [[18, 6, 40, 22], [19, 7, 30, 22]])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("bus,22:00,02:00,100,11", "'bus' needs 100 kWh.* give only 44 kWh"),
        ("bus,22:00,02:00,,11", "row 3: vehicle 'bus' has no energy"),
        ("bus,,02:00,5,11", "vehicle 'bus' has no arrival"),
        ("bus,evening,morning,5,11", "row 3, column 'arrival': 'evening'"),
        ("bus,22:00,02:00,-5,11", "energy of vehicle 'bus' is -5"),
        ("bus,22:00,24:30,5,11", "later than 24:00"),
        ("bus,22:00,02:00,5,5,11", "beyond the header"),
    ],
)
def test_faults_name_the_vehicle(tmp_path, row, message):
    with pytest.raises(ModelError, match=message):
        read_fleet(write(tmp_path, [HEADER, "van,18:00,06:00,40,11", row]))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["name,arrival,departure,kWh", "van,18,6,40"], "--power"),
        (["name,a,b,kWh,kW", "van,18,6,40,11"], "--fleet-column arrival=NAME"),
        ([HEADER, "van,18.3,6,40,11"], "write it as 18:30"),
        ([HEADER, "van,2024-05-01T18:00Z,2024-05-02T06:00Z,40,11"], "--timezone"),
    ],
)
def test_questions(tmp_path, rows, message):
    with pytest.raises(ModelError, match=message):
        read_fleet(write(tmp_path, rows))


LOG = [
    "session,user,start,end,kWh",
    "1,ann,2024-05-01 23:00,2024-05-02 07:00,10",
    "2,ann,2024-05-03 00:00,2024-05-03 07:30,12",
    "3,ann,2024-05-04 01:00,2024-05-04 07:00,30",
    "4,ann,2024-05-05 18:00,,5",
    "5,bob,2024-05-01 17:00,2024-05-04 09:00,40",
    "6,cy,2024-05-01 12:00,2024-05-01 13:00,22",
    "7,cy,2024-05-02 12:00,2024-05-02 11:00,3",
]


def test_a_log_gives_each_user_a_real_session(tmp_path):
    fleet = read_fleet(write(tmp_path, LOG))
    assert fleet.names == ("ann", "bob", "cy")
    np.testing.assert_allclose(
        figures(fleet), [[0, 7.5, 12, 7.4], [17, 17, 40, 7.4], [12, 13, 22, 22]]
    )
    assert "1 without a start or an end, 1 that do not end after they start" in " ".join(
        fleet.notes
    )


def test_one_day_of_a_log(tmp_path):
    fleet = read_fleet(write(tmp_path, LOG), day="2024-05-01", power=11)
    np.testing.assert_allclose(figures(fleet), [[23, 7, 10, 11], [17, 17, 40, 11]])
    assert "1 with more energy than their power delivers" in " ".join(fleet.notes)
    with pytest.raises(ModelError, match="busiest on 2024-05-01"):
        read_fleet(write(tmp_path, LOG), day="2023-01-01")


def test_the_outside_log(outside_data):
    path = outside_data("fleet/norway_trondheim_sessions.csv")
    fleet = read_fleet(path)
    log = pd.read_csv(path, sep=";", decimal=",").dropna(subset="End_plugout")
    assert set(fleet.names) == set(log["User_ID"])
    sessions = set(zip(log["User_ID"], log["Start_plugin_hour"], log["El_kWh"], strict=True))
    assert set(zip(fleet.names, fleet.arrival.astype(int), fleet.energy, strict=True)) <= sessions


@pytest.mark.parametrize("day_start", [0, 5, 12, 23])
def test_limits_match_a_count_of_minutes(day_start):
    rng = np.random.default_rng(day_start)
    arrival, stay = rng.integers(0, 1440, 30), np.r_[1440, 1, rng.integers(1, 1440, 28)]
    used = (stay * rng.uniform(size=30)).astype(int)
    fleet = Fleet(range(30), arrival / 60, (arrival + stay) % 1440 / 60, used / 10, power=6)
    since = (60 * day_start + np.arange(1440) - arrival[:, None]) % 1440
    for drawn, minutes in (fleet.limits, stay), (fleet.on_arrival, used):
        counted = (since < minutes[:, None]).reshape(30, 96, 15).sum(axis=2) / 10
        np.testing.assert_allclose(drawn(day_start, 96), counted, atol=1e-12)


def test_sizes_and_the_quietest_hour():
    fleet = Fleet(["a", "b"], [18, 10], [7, 15], 5, 11)
    assert fleet.quietest_hour() == 10
    assert Fleet.generated().quietest_hour() == 0
    larger = fleet.resized(5)
    assert len(set(larger.names)) == 5
    assert sorted(np.unique(larger.arrival, return_counts=True)[1]) == [2, 3]
    with pytest.raises(ModelError, match="limit is 200,000"):
        Fleet.generated(10**12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,arrival,departure,kWh,Power (A)|a,18:00,06:00,40,32", "no column gives the power"),
        ("name,arrival,departure,Need (%),kW|a,18:00,06:00,60,11", "named as the energy"),
        ("name,arrival,departure,kWh/week,kW|a,18:00,06:00,100,11", "named as the energy"),
        ("name,Shift start,Shift end,kWh,kW|a,06:00,18:00,40,11", "time away from the charger"),
        ("name,arrival (UTC),departure,kWh,kW|a,18:00,06:00,40,11", "write local times"),
        ("name,arrival,departure,kWh,kW|a,18.50,6.00,40,11", "minutes or with decimals"),
        ("type,Number,arrival,departure,kWh,kW|van,10,18:00,06:00,40,11", "count the vehicles or"),
        ("name,on,from,to,kWh,kW|a,Mon,18:00,06:00,40,11|a,Tue,18:00,06:00,40,11", "several days"),
        (
            "user,start,end,energy|a,2024-01-15 18:00,2024-01-16 06:00,12000",
            "may be in Wh or kWh",
        ),
    ],
)
def test_columns_that_may_mean_something_else_are_not_guessed(tmp_path, text, message):
    with pytest.raises(ModelError, match=message):
        read_fleet(write(tmp_path, text.split("|")))


@pytest.mark.parametrize(
    ("text", "vehicles"),
    [
        ("type,vehicles,arrival,departure,kWh,kW|van,10,18:30,06:00,40,11", 10),
        ("vehicles,arrival,departure,kWh,kW|1,18:30,06:00,40,11|2,18:30,06:00,40,11", 2),
        ("name,leaves,returns,kWh per day,kW|a,06:00,18:30,40,11", 1),
        ("name;Ankunft;Abfahrt;Akku kWh;Bedarf;kW|a;18:30;06:00;60;40;11", 1),
        ("name,arrival,Arrival SoC,departure,kWh,kW|a,18:30,20,06:00,40,11", 1),
        ("name,arrival,departure,kWh,kW|a,18.50,6.00,40,11|b,18.00,7.75,40,11", 2),
        (
            "name,date,from,to,kWh,kW|a,2024-01-15,18:30,06:00,40,11|a,2024-01-16,18:30,6:00,40,11",
            1,
        ),
    ],
)
def test_more_ways_to_write_a_fleet(tmp_path, text, vehicles):
    fleet = read_fleet(write(tmp_path, text.split("|")))
    first = (fleet.arrival[0], fleet.departure[0], fleet.energy[0], fleet.power[0])
    assert (len(fleet), *first) == (vehicles, 18.5, 6, 40, 11)
