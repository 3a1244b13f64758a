"""Filler in several languages. Any label that a test gives it is only a test value."""

SENTENCES = {
    "en": [
        "The council met on a rainy evening and talked about the new bridge over the river.",
        "Many of the farmers had brought their children, who played outside the old school.",
        "Nobody could say how much the work would cost or when it would be finished.",
        "In the spring the road through the forest is often closed for several weeks.",
    ],
    "de": [
        "Der Rat traf sich an einem regnerischen Abend und sprach über die neue Brücke am Fluss.",
        "Viele der Bauern hatten ihre Kinder mitgebracht, die vor der alten Schule spielten.",
        "Niemand konnte sagen, wie viel die Arbeit kosten und wann sie fertig sein würde.",
        "Im Frühling ist die Straße durch den Wald oft für mehrere Wochen gesperrt.",
    ],
    "es": [
        "El consejo se reunió en una tarde lluviosa y habló del nuevo puente sobre el río.",
        "Muchos de los agricultores habían traído a sus hijos, que jugaban junto a la vieja escuela.",
        "Nadie sabía decir cuánto costaría el trabajo ni cuándo estaría terminado.",
        "En primavera la carretera que cruza el bosque suele estar cerrada durante varias semanas.",
    ],
    "zh": [
        "委员会在一个下雨的晚上开会讨论了河上的新桥。",
        "许多农民带来了他们的孩子在旧学校外面玩耍。",
        "没有人能说出这项工程要花多少钱或者什么时候完成。",
        "春天穿过森林的道路经常会关闭好几个星期。",
    ],
}


def filler(language, random, words=40):
    """One sentence of a language's words in a random order, which is no near copy of any other."""
    vocabulary = [word.strip(".,").lower() for sentence in SENTENCES[language] for word in sentence.split()]
    return " ".join(random.choices(vocabulary, k=words)).capitalize() + "."
