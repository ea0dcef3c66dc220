"""The legal forms of organisations, and the normal form of an organisation's name."""

import polars as pl

from samewise.fields.kinds import QUALIFIER
from samewise.fields.text import plain_text
from samewise.tables.strings import VALUE, compute, spellings_of

# Each legal form under one name, with its spellings as `plain_text` leaves them. Two firms whose forms have
# different names are different legal persons, so forms that people use for each other share a name.
LEGAL_FORMS = spellings_of(
    """inc: inc incorporated corp corporation; co: co company cie; llc: llc l-l-c pllc; llp: llp l-l-p;
    lp: lp l-p; ltd: ltd limited pty pvt pte ltda ltee sdn_bhd 有限公司 有限责任公司 有限会社; plc: plc p-l-c;
    gmbh: gmbh g-m-b-h mbh gesmbh; ag: ag a-g aktiengesellschaft; kg: kg kgaa; ohg: ohg; ug: ug; gbr: gbr;
    ev: e-v ev; se: se; sa: sa s-a; sas: sas s-a-s; sarl: sarl s-a-r-l; srl: srl s-r-l; spa: s-p-a;
    sl: sl s-l; bv: bv b-v; nv: nv n-v; ab: ab; as: a-s; aps: aps; oy: oy oyj;
    kk: kk k-k 株式会社 股份有限公司; zoo: sp_z_o-o; sro: s-r-o sro; ooo: ооо ooo; ao: оао зао пао ао"""
)
_FORM = "|".join(sorted(LEGAL_FORMS, key=len, reverse=True))
_UNSPACED_FORM = "|".join(form for form in sorted(LEGAL_FORMS, key=len, reverse=True) if form >= "\u3000")
_ENDING = rf"(?:(?:[ -](?:and )?(?:{_FORM}))+|{_UNSPACED_FORM}|公司)$"
_OPENING = r"^(?:ооо|оао|зао|пао|ао) |^(?:株式会社|有限会社) ?"


def company(values: pl.Series) -> pl.Series:
    """Return each name with its legal form as the qualifier: "Rose GmbH & Co. KG" becomes "rose#kg"."""
    names = plain_text(values).str.replace("^the ", "")
    bare = VALUE.str.replace(_OPENING, "").str.replace(_ENDING, "").str.strip_chars()
    # In a run of forms, as in "Co., Ltd.", the last is the one that counts. "Co." alone says nothing.
    written = pl.coalesce(VALUE.str.extract(_ENDING, 0), VALUE.str.extract(_OPENING, 0)).str.strip_chars_end()
    last = pl.coalesce(written.str.extract(f"(?:^|[ -])({_FORM})$"), written)
    form = last.replace_strict(LEGAL_FORMS, default=None, return_dtype=pl.String).replace("co", None)
    qualified = pl.concat_str(bare, form, separator=QUALIFIER, ignore_nulls=True)
    return compute(names, pl.when(bare != "").then(qualified).otherwise(VALUE))
