"""mbox and .eml, as the standard library writes them and as mailers do."""

import gzip
import mailbox
import random
import re
from email.message import EmailMessage

import pytest

from maskmill import InputError
from tests.maskmill.corpus.samples import documents_of, read

BODY = "Søren Ødegård wrote from Málaga, " + "and on and on, " * 9 + "twice.\nFrom Monday he is away."
SEPARATOR = b"From a@b.test Tue Mar  3 09:15:00 2026\n"


def message(subject="Größe", body=BODY, **encoding):
    mail = EmailMessage()
    mail["From"] = "Ada <ada@example.test>"
    mail["Subject"] = subject
    mail["Message-ID"] = f"<{len(subject)}@example.test>"
    mail.set_content(body, **encoding)
    return mail


@pytest.mark.parametrize("cte", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
@pytest.mark.parametrize("name", ["note.eml", "1767.M42.host"])
def test_a_message_is_decoded(file, cte, charset, name):
    content = message(cte=cte, charset=charset).as_bytes()
    for form in (content, content.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + content, gzip.compress(content)):
        assert read(file(form, name))[0] == [f"Größe\n\n{BODY}"]


@pytest.mark.parametrize("seed", range(3))
def test_an_mbox_gives_each_message_once_however_it_is_split(tmp_path, seed):
    rng = random.Random(seed)
    path = tmp_path / "inbox"
    box = mailbox.mbox(path)
    for number in range(30):
        box.add(message(f"No. {number}", cte=rng.choice(["8bit", "base64", "quoted-printable"])))
    box.close()
    whole, _ = documents_of(path)
    assert [document.text for document in whole] == [f"No. {number}\n\n{BODY}" for number in range(30)]
    assert documents_of(path, rng.sample(range(path.stat().st_size), 9))[0] == whole


def test_a_from_line_that_nobody_escaped_stays_in_the_body(file):
    assert read(file(SEPARATOR + b"Subject: Hi\n\nOne.\n\nFrom here on, two.\n"))[0] == [
        "Hi\n\nOne.\n\nFrom here on, two."
    ]


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n", b"  \n"])
@pytest.mark.parametrize("cte", ["base64", "quoted-printable"])
def test_other_line_ends(file, line_end, cte):
    body = BODY.partition("\n")[0]
    content = 2 * (SEPARATOR + message("Hi", body, cte=cte).as_bytes() + b"\n")
    assert read(file(re.sub(rb"(?<!\n)\n" if b" " in line_end else b"\n", line_end, content)))[0] == 2 * [
        f"Hi\n\n{body}"
    ]


def test_alternatives_forwards_and_attachments(file):
    forwarded = message("Inner", "<p>Seen &amp; <b>heard</b></p>", subtype="html")
    mail = message("Outer", "Plain.")
    mail.add_alternative("<p>Rich.</p>", subtype="html")
    mail.add_attachment(b"\0\1", maintype="image", subtype="png", filename="a.png")
    mail.add_attachment("a,b", filename="a.txt")
    mail.add_attachment(forwarded)
    assert read(file(mail.as_bytes(), "a.eml"))[0] == ["Outer\n\nPlain.\n\nInner\n\nSeen & heard"]


def test_flowed_lines_are_joined(file):
    content = b"Content-Type: text/plain; format=flowed\n\nAsk Ada \nLind.\n-- \nBo\n"
    assert read(file(content, "a.eml"))[0] == ["Ask Ada Lind.\n-- \nBo"]


@pytest.mark.parametrize(
    "headers", [b"", b"Content-Type: text/plain; charset=unknown-8bit\n", b"Subject: \xe9\n"]
)
def test_bytes_of_no_known_charset_ask_for_the_encoding(file, headers):
    path = file(SEPARATOR + b"To: a\n\nFine.\n\n" + SEPARATOR + b"To: a\n" + headers + b"\nCaf\xe9\n")
    with pytest.raises(InputError, match=r"line 6\b.*--encoding cp1252"):
        read(path)
    assert read(path, encoding="cp1252")[0][1].endswith("Café")


def test_ids_from_a_header(file):
    path = file(SEPARATOR + message().as_bytes())
    assert [document.id for document in documents_of(path, id_field="message-id")[0]] == ["<5@example.test>"]
    with pytest.raises(InputError, match="no 'X-Case'"):
        read(path, id_field="X-Case")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("From: the desk of Ada\nSubject: lunch\n\nAt noon.", "memo"),
        ("From: Ada\nMessage-ID: 7\n\nAt noon.", "pasted.txt"),
        ("From Monday at 10:00 until June 2026\nNote: closed", "notice"),
    ],
)
def test_a_memo_is_not_mail(file, text, name):
    assert read(file(text, name), documents="file")[0] == [text]
