"""make_orders.py SEED COUNT FILE writes a shop's orders as JSON."""

import json
import random
import sys
from pathlib import Path

SYLLABLES = "an ber co da el fi gor ha in jo ka lu mi nor o pe qui ra sé tu ul ve wö xi".split()


def main(seed: int, count: int, path: Path) -> None:
    draw = random.Random(seed)
    words = ["".join(draw.choices(SYLLABLES, k=draw.randint(1, 4))) for _ in range(2000)]

    def phrase(longest: int) -> str:
        length = draw.randint(1, longest)
        return " ".join(words[int(len(words) * draw.random() ** 3)] for _ in range(length))

    def item() -> dict[str, object]:
        price = round(draw.lognormvariate(3, 1), 2)
        return {"name": phrase(3), "price": price, "count": draw.randint(1, 12)}

    orders = [
        {
            "id": draw.getrandbits(40),
            "paid": draw.random() < 0.8,
            "customer": {
                "name": phrase(3).title(),
                "location": [round(draw.uniform(-90, 90), 6) for _ in range(2)],
            },
            "items": [item() for _ in range(draw.randint(1, 6))],
            "note": f'{phrase(20)}\n"{phrase(4)}"' if draw.random() < 0.6 else None,
        }
        for _ in range(count)
    ]
    path.write_text(json.dumps(orders, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
