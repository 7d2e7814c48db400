import pytest

from delurk import InputError

TABLE = """actor,owner,type,Star Rating,time,public
a,007,like,10,2026-01-01,true
b,7,Reply,9.5,2026-02-01,FALSE
c,7,see also,-1,2026-03-01,1
d,x,,,,
"""


@pytest.mark.parametrize(
    ("where", "actors"),
    [
        ("star_rating>9", "ab"),
        ("`Star Rating` <= -1", "c"),
        ("star_rating==10.0", "a"),
        ("owner=7", "bc"),
        ("kind=reply", "b"),
        ("type != 'see also'", "abd"),
        ("type=''", "d"),
        ("kind in (like, reply) AND NOT actor=a", "b"),
        ("kind not in ['like']", "bcd"),
        ("actor=a or actor=b and star_rating<0", "a"),
        ("(actor=a | actor=c) & star_rating<0", "c"),
        ("time>=2026-02-01 and time<2026-03-01T00:00Z", "b"),
        ("time<1769904000", "a"),
        ("public=true", "ac"),
    ],
)
def test_rows_that_pass(read, where, actors):
    assert "".join(row[0] for row in read(TABLE, "interactions", where=where)) == actors


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("score>0", "no such column. Its columns are actor, owner"),
        ("kind>0", "line 2, column type: 'like' is not a number"),
        ("time>soon", "Can't read the time in --where"),
        ("kind=", "at its end"),
        ("kind='like", "Can't read --where"),
        ("__import__('os').getcwd()", "Can't read --where"),
        ("(" * 500, "nested"),
    ],
)
def test_a_slip_is_explained(read, where, message):
    with pytest.raises(InputError, match=message):
        read(TABLE, "interactions", where=where)


def test_rows_that_do_not_pass_need_not_be_valid(read):
    assert read("from,to,time,n\na,,soon,0\nb,c,,1\n", where="n>0") == [("b", "c", None)]
