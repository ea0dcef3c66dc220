"""Word lists that show what a column holds, by its values or by its header.

A list of values need only cover a fair share of a column, not all of it.
"""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import polars as pl

from samewise.fields.kinds import Kind, Piece, Role
from samewise.fields.organisations import LEGAL_FORMS

GIVEN_NAMES_FILE = "given_names.csv.gz"  # written by training/given_names.py


def word_set(text: str) -> frozenset[str]:
    """Return the words between spaces. A "_" stands for a space inside one."""
    return frozenset(word.replace("_", " ") for word in text.split())


GIVEN_NAMES = word_set(
    """aaron abdul adam adrian ahmed aisha alan albert alberto alejandro alessandro alex alexander
    alexandra alfred ali alice alicia amanda amelia amit amy ana andre andrea andreas andrew angela anil
    anita ann anna anne anthony antonio arthur ashley barbara ben benjamin bernard beth betty bill birgit
    bob brandon brenda brian bruce bruno camille carl carlos carmen carol caroline catherine charles
    charlie charlotte chiara chloe chris christian christina christine christopher claire claudia craig
    cynthia daniel daniela david deborah debra dennis diana diane diego dieter dmitri donald donna dorothy
    douglas eduardo edward elena elizabeth ella ellie emily emma eric erik ethan eva evie fatima fernando
    francesca francesco francis francisco francois frank frederick freya gabriel gabriele gary george
    gerhard giovanni giulia giuseppe grace gregory guenter hannah hans harold harry hassan heather heinz
    helen helga henry hiroshi holly horst hugo ian ibrahim igor ingrid irene isabel isabella isabelle ivan
    jack jacob jacqueline jacques jake james jan jane janet jason javier jean jeff jeffrey jennifer jeremy
    jerry jessica jesus jim joan joao joe johann john jon jonathan jorge jose joseph joshua joyce juan
    judith juergen julia julie justin karen karin karl kate katherine kathleen katie keith kelly kenneth
    kevin kimberly klaus kyle larry lars laura lauren leo liam lily linda lisa louis louise luca lucas
    lucia lucy luis luke manfred manuel marc marco margaret maria marie mario mark marta martha martin
    mary matthew megan melissa mia michael michel michelle miguel mike mohamed mohammed monica monika
    muhammad nancy natalia natalie nathan nicholas nicolas nicole noah olga oliver olivia omar oscar pablo
    pamela paolo patricia patrick paul paula pedro peter petra philip philippe pierre priya rachel rafael
    rahul raj ralph raymond rebecca renate ricardo richard robert roberto roger ronald rosa ruby ruth ryan
    sabine sam samantha samuel sandra sara sarah scott sean sebastian sergei sergio sharon shirley silvia
    simon sofia sophia sophie stefan stephanie stephen steve steven susan susanne teresa thomas tim
    timothy tom tony tyler ursula uwe victor victoria vincent virginia vladimir walter wei werner william
    wolfgang yuki zachary zoe александр алексеи анна дмитрии елена иван мария ольга сергеи татьяна"""
)
FAMILY_NAMES = word_set(
    """adams ahmed allen alvarez anderson bailey baker bauer becker bell bennett bernard bianchi brooks
    brown campbell carter castillo chavez chen choi clark clarke collins cook cooper costa cox cruz davies
    davis diaz dubois dupont durand edwards evans fernandez ferrari ferreira fischer fisher flores foster
    garcia gomez gonzalez gray green gupta gutierrez hall hansen harris harrison hernandez hill hoffmann
    howard huang hughes ivanov jackson jansen jensen johansson johnson jones kaur kelly khan kim king
    klein koch kowalski kumar lee lefebvre lewis li lin liu lopez martin martinez meyer miller mitchell
    moore morales moreau morgan morris mueller muller murphy myers nelson neumann nguyen nielsen novak
    oliveira ortiz park parker patel pereira perez peterson petit phillips price ramirez ramos reed reyes
    richardson richter rivera roberts robinson rodriguez rogers ross rossi ruiz russo sanchez sanders
    santos sato schaefer schmidt schneider schulz sharma silva singh smith stewart suzuki tanaka taylor
    thompson torres tran turner wagner walker wang ward watson weber white williams wilson wood wright wu
    yang young zhang zhao zhou иванов иванова кузнецов петров смирнов смирнова"""
)
NAME_ENDINGS = tuple(
    word_set("""ski ska sky czyk wicz vich enko escu oglu sson poulos mann ов ова ев ева ин ина вич вна""")
)
# Between them they cover most people in China and Korea, and a fair share in Japan.
EAST_ASIAN_FAMILY_NAMES = frozenset(
    "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何高林罗羅郑鄭梁谢謝宋唐许許韩冯邓曹彭曾肖田董"
    "袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦方白邹孟熊秦邱江尹薛段雷侯龙史陶黎贺"
    "顾毛郝钱欧佐鈴渡伊山中小加吉松井木斎清森橋藤岡村김이박최정강조윤장임한오서신"
)
COMPANY_WORDS = word_set(
    """inc incorporated corp corporation co company ltd limited llc llp plc gmbh ag kg sa sarl srl spa bv
    nv pty group holdings partners associates industries enterprises sons bank ооо"""
) | {form for form in LEGAL_FORMS if len(form) > 2 and form.isalpha()}  # shorter ones are other words too
PLACES = word_set(
    """amsterdam atlanta austin australia barcelona beijing berlin birmingham boston brazil bristol canada
    cardiff chicago china dallas delhi denver dublin edinburgh england france germany glasgow hamburg
    houston india italy japan las_vegas leeds liverpool london los_angeles lyon madrid manchester
    melbourne mexico miami milan moscow mumbai munich munchen new_york paris philadelphia phoenix rome
    san_diego san_francisco scotland seattle shanghai sheffield spain sydney tokyo toronto uk usa vienna
    北京 上海 广州 深圳"""
)
TOWN_OPENINGS = ("north ", "south ", "east ", "west ", "lake ", "port ", "fort ", "san ", "bad ")
TOWN_ENDINGS = tuple(
    word_set("""ville burg burgh borough mouth town shire county dorf heim stadt 市 县 区 省 町""")
)
OTHER_STREET_WORDS = word_set(
    """rue chemin calle paseo camino via viale piazza rua ul ulica aleja gasse allee пер пр box apt
    suite"""
)
TRADE_WORDS = word_set(
    """& academy and auto bakery bar bistro cafe center centre church clinic club college dental diner
    farm for foundation garage grill hospital hotel house inn institute kitchen library market medical
    motors museum of pharmacy pizza pizzeria plumbing restaurant salon school services shop store studio
    the university"""
)


# The first role with a word in the header wins, so the specific come first: "e-mail address" is no address.
# "_" joins words, and "=" marks one that must be the whole header.
_VOCABULARY: dict[Role, str] = {
    Kind.EMAIL: "email e_mail =mail courriel correo почта 邮箱 邮件 メール",
    Kind.PHONE: "phone telephone tel mobile =cell cellphone fax telefon telefono telefone telefoon handy "
    "movil celular msisdn contact_no contact_number телефон 电话 手机 電話",
    Kind.NATIONAL_ID: "ssn soc_sec social_security national_id national_insurance nino nhs passport tax_id "
    "taxid tin ein vat_number vat_no vat_id dni nif cpf cnpj bsn pesel aadhaar personnummer siren siret "
    "abn npi mrn =vat ust_id ustid ust_idnr partita_iva p_iva codice_fiscale "
    "medicare id_card licence_number license_number инн снилс 身份证",
    Kind.POSTCODE: "postcode post_code postal zip zipcode plz postleitzahl =cp =cap cep pincode pin_code "
    "=pc индекс 邮编 郵便番号",
    Kind.COORDINATES: "coordinates coords latlon latlng lat_lon lat_lng lat_long geolocation geo_point",
    Piece.LATITUDE: "lat latitude latitud breitengrad широта 纬度",
    Piece.LONGITUDE: "lon lng =long longitude longitud langengrad долгота 经度",
    Kind.SEX: "sex gender geschlecht sexe sexo sesso geslacht пол 性别 性別",
    Kind.GENERATION: "suffix generation",
    Kind.MIDDLE_NAME: "middle middlename mname =mi second_given patronymic отчество",
    Kind.GIVEN_NAME: "first_name =first firstname fname given givenname forename forenames christian_name "
    "=fn first_nm name_first vorname prenom voornaam voornamen roepnaam "
    "fornavn imie primeiro_nome имя =名 名字",
    Kind.FAMILY_NAME: "last_name second_family =last lastname lname surname sname family_name familyname "
    "maiden birth_name =ln last_nm name_last nachname familienname geburtsname nom_de_famille "
    "apellido apellidos cognome sobrenome achternaam efternavn nazwisko фамилия =姓 姓氏",
    Piece.HOUSE_NUMBER: "house_number house_no house_num house_nr hse street_number street_no street_num "
    "building_number hausnummer hausnr huisnummer civico =house =дом 门牌",
    Piece.DAY: "day dd =d =bd dy tag geburtstag jour dia giorno dag день =日 出生日",
    Piece.MONTH: "month mon mm mth mo =m =bm monat geburtsmonat mois mes mese maand месяц =月 出生月 月份",
    Kind.YEAR: "year yr yy yyyy =y =by yob jahr geburtsjahr annee ano anno jaar vintage год =年 出生年 年份",
    Kind.DATE: "date dob birthdate birthday dateofbirth born released datum geburtsdatum fecha naissance "
    "nacimiento nascimento nascita dt timestamp дата 日期 生日 生年月日",
    Kind.PRICE: "price cost msrp fee salary preis prix precio prezzo preco prijs цена 价格 单价 售价 価格",
    Kind.CODE: "sku upc ean gtin isbn issn asin mpn barcode modelno model_no model_number model_num "
    "part_no part_number partno serial serie asset_tag vin doi iban code артикул 型号 条码 条形码",
    Kind.PLACE: "city town suburb state county country province region district locality village borough "
    "municipality birthplace birth_place place_of_birth stadt ort wohnort land ville pays ciudad pais "
    "provincia citta comune cidade plaats woonplaats город страна 城市 省 国家",
    Kind.ADDRESS: "address addr street str adresse anschrift strasse rue direccion calle domicilio "
    "indirizzo endereco adres straat apartment apt адрес улица 地址 住址 住所",
    Kind.SIZE: "size pack packs multipack variant flavour flavor taille grosse 尺码 规格",
    Kind.CATEGORY: "category type class genre style status colour color language race ethnicity occupation "
    "job salutation prefix honorific cuisine department kategorie categorie categoria 类别 分类",
    Kind.TEXT: "description desc notes note comment comments summary abstract details remarks url website "
    "username user_name login nickname beschreibung descripcion descrizione descricao omschrijving "
    "opis описание 描述 备注",
    Kind.PEOPLE: "author authors artist artists editor editors director directors actor actors cast "
    "composer performer inventor inventors creator writer doctor physician gp manager ceo owner contact "
    "spouse mother father guardian kin autor autoren auteur kunstler автор 作者 歌手 联系人",
    Kind.COMPANY: "company organisation organization org business employer firm manufacturer brand maker "
    "make producer payee merchant vendor supplier publisher factory brewery institution affiliation firma "
    "unternehmen hersteller marke entreprise societe raison_sociale marque empresa razon_social marca "
    "azienda ragione_sociale компания контрагент "
    "公司 企业 单位 品牌 会社",
    Piece.FULL_NAME: "full_name fullname person_name patient_name employee_name student_name =person "
    "=patient =paciente =paziente фио 姓名 氏名",
    Kind.TITLE: "title titel titre titulo titolo product_name item_name song_name track_name =product "
    "=item =song =movie =film =book produkt produktname bezeichnung produit producto название 标题 商品 "
    "书名",
    Piece.SOME_NAME: "name names nm nom nombre nome naam =customer =client 名称 名前",
    Kind.AMOUNT: "weight length duration time runtime height width depth capacity amount total abv "
    "gewicht dauer poids duree peso вес 重量 时长",
    Kind.NUMBER: "birth_order number no num nr count quantity qty volume vol issue pages page track edition "
    "age",
    Piece.KEY: "id key pk uuid guid index idx row rowid rownum recid unnamed seq 序号",
}
# A first or last name under one of these words is somebody else's.
OTHER_PEOPLE = frozenset(_VOCABULARY[Kind.PEOPLE].split()) | word_set(
    "emergency parent by lead rep agent approver referrer supervisor officer teacher attorney "
    "ouder verzorger eltern genitore tutor responsable mae madre mere mutter padre pere vater"
)
BIRTH_WORDS = word_set("dob birth born birthdate birthday dateofbirth geburtsdatum naissance nacimiento")
ROW_WORDS = frozenset(f"{_VOCABULARY[Piece.KEY]} rec record unique line no num number nr".split())
_ROLES = list(_VOCABULARY)
_RANKS = {word: rank for rank, words in enumerate(_VOCABULARY.values()) for word in words.split()}
_UNSPACED = [word for word in _RANKS if word[0] >= "\u3000"]
_MEANINGLESS = {"col", "column", "field", "var", "attr", "attribute", "unnamed", "duplicated"}


def header_words(header: str) -> tuple[str, ...]:
    """Cut "dateOfBirth2" or "Date_of_birth_2" into its words, without the numbers."""
    spaced = re.sub("([a-z])([A-Z])", r"\1 \2", header).casefold()
    return tuple(re.findall(r"[^\W\d_]+", unaccented(spaced)))


def unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def is_meaningless(words: tuple[str, ...]) -> bool:
    return all(word in _MEANINGLESS or (len(word) == 1 and word.isascii()) for word in words)


def suggested_role(words: tuple[str, ...]) -> Role | None:
    phrases = ["_".join(words[start : start + size]) for size in (1, 2, 3) for start in range(len(words))]
    joined = "".join(words)
    phrases += [f"={joined}", joined, *(word for word in _UNSPACED if word in joined)]
    ranks = [_RANKS[phrase] for phrase in phrases if phrase in _RANKS]
    if not ranks:
        # Headers such as "custsurname" run their words together. Short words would be found by accident.
        ranks = [rank for word, rank in _RANKS.items() if len(word) > 4 and word in joined]
    if not ranks:
        return Piece.SOME_NAME if "name" in joined else None
    roles = [_ROLES[rank] for rank in sorted(ranks)]
    return Piece.FULL_NAME if roles[0] is Kind.GIVEN_NAME and Kind.FAMILY_NAME in roles else roles[0]


@cache
def given_names() -> pl.DataFrame:
    """Return given names of many countries: `name`, and the `sex` that it is usual for, "m", "f" or "u"."""
    return pl.read_csv(files(__package__).joinpath(GIVEN_NAMES_FILE).read_bytes(), comment_prefix="#")
