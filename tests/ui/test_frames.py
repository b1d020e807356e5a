import pyte
from hypothesis import given, settings
from hypothesis import strategies as st

from tui_advisor.ui.frames import Frames

WIDTH, HEIGHT = 40, 3
look = st.sampled_from(
    ["", "1", "7;31", "31", "1;4;44", "4;44", "1;38;2;95;0;255;48;2;28;28;28", "38;5;9;48;5;234", "3;92;49"]
)
word = st.tuples(look, st.text(" ab─", min_size=1, max_size=12))
span = st.tuples(st.integers(1, HEIGHT), st.integers(1, 4), st.lists(word, min_size=1, max_size=3))


def frame(spans):
    """As Textual writes one."""
    lines = (
        f"\x1b[{row};{column}H" + "".join(f"\x1b[{look}m{text}\x1b[0m" if look else text for look, text in words)
        for row, column, words in spans
    )
    return "\n".join(lines) + "\x1b[1;1H"


def picture(data):
    screen = pyte.Screen(WIDTH, HEIGHT + 1)
    pyte.Stream(screen).feed(data)
    cells = (screen.buffer[row][column] for row in range(HEIGHT) for column in range(WIDTH))
    return [cell.bg if cell.data == " " and not (cell.reverse or cell.underscore) else cell for cell in cells]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(span, min_size=1, max_size=4), max_size=5))
def test_shrunk_frames_draw_the_same_picture(updates):
    frames, whole = Frames(), list(map(frame, updates))
    assert picture("".join(map(frames.shrink, whole))) == picture("".join(whole))


def test_an_unchanged_frame_sends_no_text_until_it_is_forgotten():
    frames, data = Frames(), frame([(1, 1, [("1;31", "hot loop")])])
    assert "hot loop" in frames.shrink(data)
    assert frames.shrink(data) == "\x1b[1;1H"
    frames.forget()
    assert "hot loop" in frames.shrink(data)


def test_text_drawn_over_wide_glyphs_is_sent_again():
    frames, narrow = Frames(), frame([(1, 1, [("", "abcd")])])
    frames.shrink(narrow)
    assert "漢字" in frames.shrink(frame([(1, 1, [("", "漢字")])]))
    assert "abcd" in frames.shrink(narrow)
