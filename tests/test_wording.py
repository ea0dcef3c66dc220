from samewise.wording import notebook_html, percent, printable


def test_only_certainty_reads_as_certain():
    shares = (0, 1e-6, 0.1, 0.456, 0.9996, 0.99999, 1)
    assert list(map(percent, shares)) == [
        "0%",
        "under 0.01%",
        "10%",
        "45.6%",
        "99.96%",
        "over 99.99%",
        "100%",
    ]


def test_control_codes_are_shown_and_other_text_is_left_alone():
    assert printable("王 [red]é\x1b]0;x\x07\n\u202e") == "王 [red]é\\x1b]0;x\\x07\\n\\u202e"


def test_text_in_a_notebook_is_never_markup():
    html = notebook_html(["<i>a", "<i>b"], [["<i>c"], ["<i>d"]])
    assert ("<i>" in html, html.count("&lt;i&gt;")) == (False, 4)
