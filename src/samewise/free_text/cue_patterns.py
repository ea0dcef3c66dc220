"""Cues in Chinese: how the text before a name ends, and how the text after it begins."""

from samewise.free_text.words import HAN

Patterns = dict[str, str]  # by the name of the cue


def one_of(words: str) -> str:
    """Alternatives, written apart; _ stands for a space."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


_COUPLE = r"(?: [\w'$-]+){0,2}?"
_FEW = r"(?: [\w'$-]+){0,3}?"
_SEVERAL = r"(?: [\w'$-]+){0,6}?"
_THE = one_of("my our the a an his her their your that this")
_BUY = one_of(
    "bought buy buying ordered ordering purchased got get picked grabbed found booked sold shopping"
)
_PAY = one_of("paid pay paying charged put billed swiped tapped refunded financed")
_SEND = one_of("delivered shipped sent arrived came posted posting typing typed written taken filmed")
_MOVE = one_of("switched switching moved moving came coming upgraded")
_INTEND = one_of("should_have should.ve next_time ended_up had_to wish might i.ll will thinking considering")
_MEANWHILE = one_of(
    """while after before when way waiting watching drinking eating sipping wearing took flew drove grabbed
    stopped work works"""
)
_WAS = one_of("was were is are has_been have_been works? worked did arrived came went ran runs")
_FINE = one_of("fine ok okay on_time quick fast no_problem")
_BLAME = one_of(
    """terrible awful horrible worst useless rude broke broken refus wrong lost damaged disappoint ridiculous
    unacceptable overcharg scam joke keeps kept won.?t wouldn.?t can.?t doesn.?t never still again stopped
    fail denied cancel charged raised forgot ruin"""
)
_PRAISE = one_of("amazing excellent fantastic great lovely best perfect wonderful")
_COMPANY = one_of("inc corp ltd co company group shares? stocks? ceo stores? app customer support q[1-4]")
_LANDMARK = one_of("river rainforest forest jungle valley basin mountains? desert street avenue road county")
_IN_THE_CLAUSE = r"^[^.,;!?]{0,45}?\b"


def _english_ending(*openings: str) -> str:
    """One of these, and then only such words as "my new"."""
    return rf"\b(?:{'|'.join(openings)}) (?:{_THE} )?(?:(?:new|local|nearest|usual) )?$"


ENGLISH_BEFORE: Patterns = {
    "as a business": r"\b(?:at|from|with|called|contacted|to|via) $",
    "as a place": r"\b(?:lake|mount|river|fort|mrs?\.?|uncle|aunt) $",
    "as a thing": r"\b(?:a|an|the|my|our|your|his|her|their|some|no|of) $",
    "after a name": r"[\p{Ll},] \p{Lu}\p{Ll}+ $",
    "compared": _english_ending(
        one_of("than unlike like versus vs compared_(?:to|with) instead_of not beats as")
    ),
    "left behind": _english_ending(
        f"{_MOVE}{_SEVERAL} from",
        f"used to{_FEW}",
        one_of("old previous former left ditched miss replaced? traded_in"),
    ),
    "turned to": _english_ending(
        "(?:switch|switching|moving|back|stick|sticking) (?:to|with)", _INTEND + _FEW
    ),
    "bought there": _english_ending(f"{_BUY}{_SEVERAL} (?:at|from|on|through|via|off)"),
    "paid with": _english_ending(f"{_PAY}{_SEVERAL} (?:with|via|by|using|on|to|through)"),
    "sent by": _english_ending(f"{_SEND}{_SEVERAL} (?:by|via|with|through|from|on)"),
    "meanwhile": _english_ending(_MEANWHILE + _COUPLE),
    "a place or means": _english_ending(
        one_of("at from on via through with near to in into by for outside using of")
    ),
    "excused": r"\b(?:at least|thankfully|luckily|even|though|although|thanks to)\b[\w ']{0,12}$",
    "source": r": (?:[\w.]+ ){1,2}[\w.]+, $|\b(?:says|said|according to) $",
    "subject": r"(?:^|[.!?,;:] ?|\b(?:but|and|then|because|now) )(?:(?:the|my|our) )?$",
    "the one in hand": r"\b(?:this|these|those|new|dear|hey|chose|went with) $|@$",
    "but": r"\b(?:but|however|yet|shame),? (?:\w+ ){0,2}$",
    "blamed": r"\b(?:hate|avoid|thanks|thank you|shame on|fed up with|done with) $",
}
ENGLISH_AFTER: Patterns = {
    "company word": rf"^(?:['’]s|\.com| {_COMPANY})\b",
    "acting": r"^ (?:\w+ed|is|was|has|had|keeps|kept|says|said|sent|lost|took|gave|won.t|just|still)\b",
    "as a place": rf"^ {_LANDMARK}\b",
    "before a name": r"^ (?:of )?\p{Lu}\p{Ll}{2}",
    "sent by": r"^ (?:delivered|dropped (?:it|them) off|brought)\b",
    "excused": rf"^(?:'s)?{_FEW} (?:{_WAS} (?:\w+ )?{_FINE}|at least|never (?:did|had|was))\b",
    "but": r"^,? (?:though|however|on the other hand)\b",
    "blamed": _IN_THE_CLAUSE + _BLAME,
    "praised": _IN_THE_CLAUSE + _PRAISE,
}


_MEASURE = "(?:的是|的|了|着|过)?(?:[一两几这那]?[个台部瓶辆杯盒箱张家款])?$"


def _chinese_ending(words: str, gap: int) -> str:
    return f"{one_of(words)}[{HAN}a-z0-9]{{0,{gap}}}$"


def _opening(gap: int, words: str) -> str:
    return f"^[{HAN}a-z0-9]{{0,{gap}}}?{one_of(words)}"


CHINESE_BEFORE: Patterns = {
    "company word": r"(?:^|[^a-z])st$",
    "as a business": "(?:买|用|找|投诉|联系)[的了]?$",
    "as a thing": _chinese_ending("我们 真是? 很 太 最 挺 好 多么? 完 一路 一片", 0),
    "compared": one_of("比起? 不如 不像 相比 对比 不是 没有") + "(?:以前|之前|原来|我|家)*" + _MEASURE,
    "left behind": _chinese_ending("以前 之前 原来 上次 原先 去年 旧", 5) + "|从$",
    "turned to": _chinese_ending("早知道? 下次 以后 只好 只能 改 还是 准备 打算", 4),
    "paid with": "刷" + _MEASURE,
    "meanwhile": one_of("坐 开着 喝着 吃着 拿着 穿着 带着 骑着 路过 顺便 旁边 附近 隔壁 等 去") + _MEASURE,
    "a place or means": one_of("在 用 通过 到 把 给 连 和 跟 配 害") + "我?" + _MEASURE,
    "excused": "(?:还好|幸好|幸亏|多亏|虽然)有?$",
    "source": _chinese_ending("据 都说 听说", 0),
    "subject": _chinese_ending("。 但是? 可是? 结果 觉得", 0),
    "the one in hand": _chinese_ending("这[个台款家瓶辆]? 买的 换的 点的 选了 入手[了的]", 0)
    + "|"
    + _chinese_ending("买了", 2),
    "but": one_of("但是? 可是? 结果 不过 就是 没想到 可惜") + "这?$",
    "blamed": _chinese_ending("投诉 吐槽 表扬 感谢", 0),
}
CHINESE_AFTER: Patterns = {
    "company word": _opening(0, "股份 集团 公司 控股 客服 售后 官方 品?牌 旗舰 门店"),
    "as a place": "^[市省县镇村湖河](?:[^场]|$)",
    "compared": _opening(0, "相比 比起来"),
    "bought there": _opening(4, "买 购 下单 订 淘 拿 挑") + "[的了来回]",
    "paid with": _opening(4, "付的 付款 支付 付了 分期买 卡买 结的?账"),
    "sent by": _opening(2, "送来的 送的 送得 寄来的 寄的 发的 发来的 寄回"),
    "meanwhile": _opening(6, "的时候 路上 旁边 附近 对面 门口 楼下"),
    "excused": _opening(7, "倒 没问题 没毛病 还行 还好 正常 没事 就没 从来没 从没"),
    "blamed": _opening(
        10,
        """太 实在 居然 竟然 根本 一直 总是 老是 又 越来越 差 坏 不行 不给 垃圾 坑 失望 离谱
        就不 才 却 也不 也没""",
    ),
    "praised": _opening(10, "很 真 特别 非常 不错 满意"),
}
