import pytest

TABLE = (
    "id,day,town,hurt,km\n1,2020-01-31,Ely,2,1.5\n2,2020-01-30,Hull,3,2.5\n3,2020-01-29,Ely,1,0.5\n"
)
STORY = "The first vehicle left the road and struck a tree"


@pytest.mark.parametrize(
    "footer",
    [
        "Total des accidents,,,6,4.5",
        "TOTAL,,3 towns,6,4.5 km",
        "Total,NA,All,=SUM(D2:D4),NULL",
        ",,,6,4.5",
        "Total,,,6,4.5\nAverage,,,2,1.5\nChecked by,AB,,,",
        "Source,Police,,,",
        "Provisional figures,,,,",
        "(3 rows affected)",
    ],
)
def test_totals_and_notes_at_the_end_are_no_records(read, footer):
    loaded = read(f"{TABLE}{footer}\n")
    assert loaded.column("id") == ["1", "2", "3"]
    assert loaded.column("lines_skipped", "extracts") == [len(footer.splitlines())]


@pytest.mark.parametrize(
    "footer",
    ["Total,5", "Total,120", "Total,5\nDraft figures,", "\nProvisional figures,"],
)
def test_a_footer_under_names_is_told_by_its_figures_or_a_gap(read, footer):
    assert read(f"town,hurt\nEly,2\nHull,3\n{footer}\n").column("town") == ["Ely", "Hull"]


@pytest.mark.parametrize(
    "text",
    [
        "damage,n\nTotal,1\nMinor,2\nTotal,3",
        "damage,n\nMinor,2\nTotal loss,3",
        "id,town,n\n1,Ely,2\n2,,",
        "id,town,n\n#1,Ely,2\n#2,,",
        f"{TABLE},,,2,1.5",
        f"story,label,day\n{STORY},rear,2020-01-31\n\n{STORY} again,,",
        f"street,story,a,b,c\nOak St,{STORY},1,2,3\nPage St,{STORY},,,",
        "area,day,hurt\nAin,2020-01-31,2\nNord,2020-01-30,1\nSomme,2020-01-29,1",
        "grip,hurt,km\nGood,1,2.5\nPoor,2,\nAverage,1,",
        f"story,code\n{STORY},1\n{STORY},2\nTotal 3 vehicles met at the lights,1",
        f"story,label\n{STORY},rear\nPage Mill Road was wet,\nEnd of queue shunt,",
        f"story,label,day\n{STORY},rear,\n#2 was struck by #1 as it waited at the lights,,\n{STORY},,",
        "town,n\nEly,2\nHull,3\nNew York,",
        "town,n,a,b,c\nEly,2,,,\nPage,3,,,",
        "id,label\nCase 1,rear\nCase 2,side\n\nCase 3,",
        "town,n\r\r\nEly,2\r\r\nNew York,\r\r",
    ],
    ids=range(16),
)
def test_a_last_record_that_resembles_a_footer_is_kept(read, text):
    assert len(read(f"{text}\n").rows()) == len([*filter(None, text.splitlines())]) - 1
