"""A mail (.eml): its body as a mail program shows it, without header or attachments."""

import email
import email.policy
import logging

from coco.errors import RecordError
from coco.stream.codec import WrongEncoding
from coco.stream.readers.documents.html import html_text

log = logging.getLogger(__name__)


def mail_text(name: str, content: bytes, encoding: str, max_chars: int) -> str:
    """`encoding` is for a body that names none."""
    message = email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default)
    if not message.keys():
        raise RecordError("not a mail, since it has no header. For plain text, use --input-format text.")
    if attached := sum(1 for _ in message.iter_attachments()):
        log.warning("%s: left out %d attached %s.", name, attached, "file" if attached == 1 else "files")
    # Where there are both, the reader sees the HTML, and the plain text may say something else.
    body = message.get_body(("html", "plain"))
    if body is None:
        return ""
    declared, payload = body.get_content_charset(), body.get_payload(decode=True)
    assert isinstance(payload, bytes)
    charset = encoding if declared in (None, "us-ascii") else "cp1252" if declared == "iso-8859-1" else declared
    try:
        text = payload.decode(charset).replace("\r\n", "\n")
    except LookupError:
        raise RecordError(f"the mail is in an unknown encoding, {charset[:40]!r}. Save it as plain text.") from None
    except UnicodeError:
        if charset == encoding:
            raise WrongEncoding.of(encoding) from None
        raise RecordError(f"the mail is not in {charset}, as it claims. Save it as plain text.") from None
    if body.get_content_subtype() == "html":
        return html_text(text, max_chars, whole=True)
    if str(body.get_param("delsp")).lower() == "yes":  # a line was broken within a word, by a space that is no text
        text = text.replace(" \n", "")
    return text.strip("\n")
