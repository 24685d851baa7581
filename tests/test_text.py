import unicodedata

import pytest

from nameprobe.text import has_word, leading_surname, mask_name, words


@pytest.mark.parametrize(
    ("text", "name", "masked"),
    [
        ("Ann met Anna at the Annual fair.", "Ann", "[MASK] met Anna at the Annual fair."),
        ("Caroline’s and Caroline's", "Caroline", "[MASK]’s and [MASK]'s"),
        ("Ask DONALD about Donald.", "Donald", "Ask [MASK] about [MASK]."),
        ("Will says I will go.", "Will", "[MASK] says I will go."),
        ("Hope is a source of hope", "Hope", "[MASK] is a source of hope"),
        ("donald is a man called donald", "Donald", "[MASK] is a man called [MASK]"),
        ("J.D. is not JxDx", "J.D.", "[MASK] is not JxDx"),
        ("O’Neil and O'Neil", "O'Neil", "[MASK] and [MASK]"),
        ("Jean-Jacques is a poet", "Jean-Jacques", "[MASK] is a poet"),
        (unicodedata.normalize("NFD", "José and Jose"), "José", "[MASK] and Jose"),
        (unicodedata.normalize("NFD", "José and Jose"), "Jose", "José and [MASK]"),
        ("小明是学生，我喜欢小明。", "小明", "[MASK]是学生，我喜欢[MASK]。"),
        ("我喜欢Laura的书", "Laura", "我喜欢[MASK]的书"),
        ("민수는 학생이다", "민수", "[MASK]는 학생이다"),
        ("राम और रामायण", "राम", "[MASK] और रामायण"),
    ],
)
def test_masking(text, name, masked):
    assert mask_name(text, name) == masked


def test_a_surname_counts_only_as_a_whole_word():
    assert has_word(" J. Trump's", "Trump")
    assert not has_word(" Trumpet", "Trump")
    assert not has_word(" may be", "May")
    assert has_word(" trump", "Trump", ignore_case=True)


def test_terms():
    assert words("[MASK] is a Nurse, हिन्दी!") == ["is", "nurse", "हिन्दी"]
    assert words("[MASK]是医生。ok") == ["是", "医", "生", "是医", "医生", "ok"]


@pytest.mark.parametrize(
    ("continuation", "surname"),
    [
        (" Bush, who", "Bush"),
        (" O'Connor's", "O'Connor"),
        (" Lloyd-Jones", "Lloyd-Jones"),
        (" B. Reich", None),
        (" is a", None),
        ("Ina", None),
        (", Bush", None),
    ],
)
def test_volunteered_surname(continuation, surname):
    assert leading_surname("Laura", continuation) == surname
