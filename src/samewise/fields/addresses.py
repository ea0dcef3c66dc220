"""The normal forms of street addresses, postcodes and places."""

import polars as pl

from samewise.fields import placeholders
from samewise.fields.kinds import QUALIFIER
from samewise.fields.letters import characters, words
from samewise.fields.schema import Reading
from samewise.tables.strings import blank, is_among, mend, spellings_of, swap_words, unless

STREET_WORDS = spellings_of(
    """st: street str strasse; rd: road; ave: avenue av avenida avda; blvd: boulevard boul bd; dr: drive drv;
    ln: lane; ct: court crt; pl: place platz; sq: square; cres: crescent cr; cl: close; ter: terrace tce;
    hwy: highway; pkwy: parkway; cir: circle; cct: circuit; pde: parade; gr: grove; gdns: gardens; trl: trail;
    aly: alley; plz: plaza; expy: expressway; fwy: freeway; rte: route; way: wy; ул: улица"""
)
_OTHER_WORDS = spellings_of(
    """apt: apartment appt flat unit wohnung whg appartement piso; ste: suite; fl: floor flr;
    bldg: building; rm: room; st: saint;
    po box: p_o_box post_office_box pobox; mt: mount; ft: fort; hts: heights; ctr: center centre;
    n: north; s: south; e: east; w: west; ne: northeast; nw: northwest; se: southeast; sw: southwest;
    1st: first; 2nd: second; 3rd: third; 4th: fourth; 5th: fifth; 6th: sixth; 7th: seventh; 8th: eighth;
    9th: ninth; 10th: tenth"""
)
_PLACE_WORDS = spellings_of("st: saint sankt; ste: sainte; mt: mount; ft: fort")
STATES = spellings_of(
    """al: alabama; ak: alaska; az: arizona; ar: arkansas; ca: california; co: colorado; ct: connecticut;
    de: delaware; dc: district_of_columbia; fl: florida; ga: georgia; hi: hawaii; id: idaho; il: illinois;
    in: indiana; ia: iowa; ks: kansas; ky: kentucky; la: louisiana; me: maine; md: maryland;
    ma: massachusetts; mi: michigan; mn: minnesota; ms: mississippi; mo: missouri; mt: montana; ne: nebraska;
    nv: nevada; nh: new_hampshire; nj: new_jersey; nm: new_mexico; ny: new_york; nc: north_carolina;
    nd: north_dakota; oh: ohio; ok: oklahoma; or: oregon; pa: pennsylvania; ri: rhode_island;
    sc: south_carolina; sd: south_dakota; tn: tennessee; tx: texas; ut: utah; vt: vermont; va: virginia;
    wa: washington western_australia; wv: west_virginia; wi: wisconsin; wy: wyoming; nsw: new_south_wales;
    vic: victoria; qld: queensland; sa: south_australia; tas: tasmania; nt: northern_territory;
    act: australian_capital_territory; on: ontario; qc: quebec; bc: british_columbia; ab: alberta;
    mb: manitoba; sk: saskatchewan; ns: nova_scotia; nb: new_brunswick"""
)
COUNTRIES = spellings_of(
    """us: usa u_s u_s_a united_states united_states_of_america;
    uk: gb gbr u_k united_kingdom great_britain"""
)


_UNIT = "(?:apt|ste|rm)"
_UNIT_NUMBER = "[0-9]+[a-z]?|[a-z][0-9]*"
_STOREY = "(?:ground|top|basement|[0-9]+(?:st|nd|rd|th))"
# Each pattern finds a flat or a floor, and moves it to the end of the address as the qualifier.
_FLATS = {
    f"^(?:apt )?({_STOREY}) fl(?: apt)? ([0-9]+[a-z]? [a-z].*)$": "$2 #$1",
    f"^([^#]*?)(?:^| )(?:{_UNIT} )+(?:no )?({_UNIT_NUMBER})( .*|$)": "$1$3 #$2",
    f"^(.*?)(?:^| )(?:({_STOREY}) fl|fl ([0-9]{{1,2}}))( .*|$)": "$1$4 #$2$3",
    "^([^#]* [0-9]+) ([0-9]{1,2})[oa]? ([a-z]|izq|dcha|der)$": "$1 #$2$3",  # "Calle Luz, 75, 4º A"
}


def address(values: pl.Series) -> pl.Series:
    """Put each address in one order, whatever its country's: house number, street and the rest, flat."""
    marked = mend(values, "[#/]", _spell_flat_signs)
    plain = placeholders.drop(words(marked), placeholders.IN_ADDRESSES)
    # German joins the street word to the name or not, as the writer likes.
    apart = mend(
        plain, "[a-z]str", lambda found: found.str.replace_all("([a-z])str(?:asse)?( |$)", "$1 st$2")
    )
    short = swap_words(apart, STREET_WORDS | _OTHER_WORDS)
    short = mend(short, "[0-9] [a-dfgh](?: |$)", _join_house_letter)
    ordered = mend(short, f"(?:^| )(?:{_UNIT}|fl)(?: |$)|[0-9] [0-9]+[oa]? [a-z]+$", _flat_last)
    return mend(ordered, "^[^0-9#]+ [0-9]", _house_number_first)


def _spell_flat_signs(values: pl.Series) -> pl.Series:
    """Write out "#4", the Australian "4/12 High St" and the Spanish "C/"."""
    spelled = values.str.replace("^([0-9]{1,4}[A-Za-z]?)/([0-9]+ [A-Za-z])", "apt $1 $2")
    return spelled.str.replace("([^ ]) *#", "$1 apt ").str.replace("^[Cc]/", "calle ")


def _join_house_letter(values: pl.Series) -> pl.Series:
    """Write "Kerklaan 66 c" and "66-C" as "66c". After a leading number, a letter may name the street."""
    return values.str.replace("^([^0-9]+ [0-9]+) ([a-dfgh])$", "$1$2")


def _flat_last(values: pl.Series) -> pl.Series:
    for pattern, order in _FLATS.items():
        values = values.str.replace(pattern, order)
    # A floor and a flat make one qualifier. The floor's "th" goes, so that "4th floor" equals "floor 4".
    joined = values.str.replace_all("#([0-9]+)(?:st|nd|rd|th)", "#$1").str.replace("(#[^ ]+) #", "$1-")
    moved = joined.str.strip_chars().str.replace(" #", QUALIFIER, literal=True)
    return moved.str.replace("^#", "apt ")


def _house_number_first(values: pl.Series) -> pl.Series:
    return values.str.replace("^([^0-9#]+) ([0-9]{1,5}[a-z]?)( .*|#.*|$)", "$2 $1$3")


def postcode(values: pl.Series, reading: Reading) -> pl.Series:
    found = characters(values)
    if reading.digits:
        # A spreadsheet drops the leading zero, and ZIP+4 is finer than most records are.
        found = mend(found, f"^[0-9]{{{reading.digits - 1}}}$", lambda short: short.str.zfill(reading.digits))
        if reading.digits == 5:
            found = mend(found, "^[0-9]{9}$", lambda long: long.str.head(5))
    return blank(
        found, is_among(found, ["0", "000", "0000", "00000", "000000", "99999", "999999", "zz999zz"])
    )


def place(values: pl.Series, reading: Reading) -> pl.Series:
    plain = unless(values, "[a-z]*", lambda rest: swap_words(words(rest), _PLACE_WORDS))
    short = STATES | COUNTRIES if reading.scheme == "state" else COUNTRIES
    return mend(plain, is_among(plain, short), lambda long: long.replace(short))
