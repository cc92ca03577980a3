// What a server should hold and answer: items in an array, filtered and sorted naively.
import type { Entity } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { WrongAnswer } from "../failure.js";
import { expectEntities, expectSame } from "./expect.js";
import { entityOf, idIn, itemOf, shopOf, type Item, type Scalar } from "./item.js";
import type { Condition, Question } from "./query.js";
import { times } from "./random.js";

function holds(item: Item, [property, operator, operand]: Condition): boolean {
  const operands = [operand].flat();
  const test = (value: Scalar): boolean => {
    if (operator === "<") return value < operand;
    if (operator === ">=") return value >= operand;
    return operands.includes(value) === (operator === "=" || operator === "in");
  };
  const value = item[property];
  return typeof value === "object" ? value.some(test) : test(value);
}

function matches(item: Item, { where = [], anyOf, shop }: Question): boolean {
  return (
    (shop === undefined || shopOf(item.id) === shop) &&
    where.every((condition) => holds(item, condition)) &&
    (anyOf?.some((condition) => holds(item, condition)) ?? true)
  );
}

export class Dataset {
  /** In key order. */
  readonly items: readonly Item[];
  readonly #sorted = new Map<string, readonly Item[]>();
  readonly #answers = new WeakMap<Question, Item[]>();

  constructor(readonly size: number) {
    this.items = times(size, (i) => itemOf(i + 1));
  }

  answer(question: Question): readonly Item[] {
    if (!this.#answers.has(question)) this.#answers.set(question, this.#find(question));
    return this.#answers.get(question)!;
  }

  /** Throws unless the entities answer the question. With no order given, any matching ones will do. */
  check(question: Question, entities: readonly Entity[]): void {
    let expected = this.answer(question);
    expectSame("The number of results", entities.length, expected.length);
    if (!question.order) {
      const ids = entities.map(({ key }) => idIn(key));
      expectSame("The number of different keys", new Set(ids).size, ids.length);
      expected = ids.map((id) => {
        const item = this.items[id - 1];
        if (!item || !matches(item, question)) throw new WrongAnswer(`Item ${id} does not match the query.`);
        return item;
      });
    }
    // Projected values carry a meaning in production, and none on some servers.
    if (question.select)
      for (const entity of entities) Object.values(entity.properties).forEach((v) => (v.meaning = 0));
    expectEntities(
      entities,
      expected.map((item) => entityOf(item, question.select)),
    );
  }

  #find(question: Question): Item[] {
    const { order, distinct, offset = 0, limit = Infinity } = question;
    const found: Item[] = [];
    for (const item of this.#inOrder(question)) {
      if (found.length >= offset + limit) break;
      const isRepeat = distinct && order && item[order] === found.at(-1)?.[order];
      if (!isRepeat && matches(item, question)) found.push(item);
    }
    return found.slice(offset);
  }

  /** The sort is stable, so ties stay in key order whatever the direction. */
  #inOrder({ order, descending }: Question): readonly Item[] {
    if (!order) return this.items;
    const sign = descending ? -1 : 1;
    const name = `${order} ${sign}`;
    const compare = (a: Item, b: Item): number => (a[order] < b[order] ? -sign : a[order] > b[order] ? sign : 0);
    if (!this.#sorted.has(name)) this.#sorted.set(name, this.items.toSorted(compare));
    return this.#sorted.get(name)!;
  }
}
