import pytest

from crawlsight.indexer.language import get_language


@pytest.mark.parametrize(
    ("text", "expected_code"),
    [
        ("The library is closed on Monday, and opens again at nine on the following day.", "en"),
        ("Die Bibliothek ist am Montag geschlossen und öffnet wieder am nächsten Morgen.", "de"),
        ("La bibliothèque est fermée le lundi et ouvre de nouveau le lendemain matin.", "fr"),
        ("Если вы хотите получить новую книгу, то её нужно заказать в этом отделе.", "ru"),
        ("図書館は月曜日が休みで、次の日の朝に開きます。", "ja"),
        ("图书馆星期一闭馆，第二天早上重新开放。", "zh"),
        ("12 34 \x00\x1b 56", ""),
        ("harbour page number1", ""),
        ("", ""),
    ],
)
def test_an_undeclared_language_is_detected_as_a_two_letter_code(text, expected_code):
    assert get_language(text, "") == expected_code


def test_a_declared_language_wins():
    assert get_language("The library is closed on Monday.", " pt-BR") == "pt"
