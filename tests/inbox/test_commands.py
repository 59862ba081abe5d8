import pytest

from todo_loop.inbox.commands import Command, read

CODE = "123456789012"


@pytest.mark.parametrize(
    "text",
    [
        "approve S-03 1234-5678-9012",
        "  Approve s-03 123456789012.\r\n",
        "[Shop] APPROVE S-03: 1234 5678 9012",
        "`todo-loop approve S-03 1234-5678-9012`",
        "/approve\u3000S－03\u3000１２３４－５６７８－９０１２",
    ],
)
def test_a_command_is_read_as_a_phone_types_it(text):
    assert read(text, "shop") == Command("approve", "s-03", CODE)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Stop.", Command("stop")),
        ("Please stop the run now!", Command("stop")),
        ("止めてください。", Command("stop")),
        ("状況は？", Command("status")),
        ("Approve", Command("unclear")),
        ("status?", Command("status")),
        ("stop asking about billing", Command("reply", text="stop asking about billing")),
        ("answer me this", Command("reply", text="answer me this")),
        ("[docs](https://example.invalid)", Command("reply", text="[docs](https://example.invalid)")),
        ("answer S-2 1234-5678-9012 42\nlines", Command("answer", "s-2", CODE, "42\nlines")),
        ("aprove S-03 1234-5678-9012", Command("unclear")),
        ("[blog] stop", None),
        (" \ud800", None),
    ],
)
def test_only_a_whole_command_is_one(text, command):
    assert read(text, "shop") == command
