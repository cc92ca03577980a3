// What the compiler infers, and what it refuses with which sentence.
import { beforeAll, expect, test } from "vitest";
import { compile } from "./compiler.js";

const PRELUDE = `
import { type Entity, family, type Input, Key, type KeyOf, model, p, type Query } from "kindred-datastore";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<A>(value: A): { is<B>(...wrong: Same<A, B> extends true ? [] : [A]): void };

const User = model("User", { id: "name" }, {
  email: p.string().unique().check(z.email()),
  city: p.string().indexed().nullable(),
  karma: p.int().indexed().default(0),
  total: p.int64().indexed().default(0n),
  role: p.enum(["reader", "editor"]).indexed().default("reader"),
  bio: p.text().nullable(),
  home: p.struct({ zip: p.string().indexed(), floor: p.int().default(0) }).nullable(),
  stops: p.struct({ town: p.string().indexed(), day: p.int().indexed() }).list(),
  sealed: p.localStruct({ code: p.string() }).nullable(),
  joined: p.timestamp().indexed().onCreate(),
  boss: p.key("User").indexed().nullable(),
}).computed("domain", p.string().indexed(), (user) => user.email.split("@")[1] ?? "");

const Post = model("Post", { id: "auto", parent: User }, {
  title: p.string(),
  editor: p.ref(User).indexed().nullable(),
  readers: p.ref(User).indexed().list(),
  tags: p.string().indexed().list(),
}, { extra: p.any() }).searchable("title");

const Pet = family("Pet", { id: "auto" }, { name: p.string() }, {
  Dog: {}, Feline: { whiskers: p.int() }, "Feline.Cat": { lives: p.int().indexed() },
});

const Old = model("Old", { id: "any", parent: "any" }, {
  a: p.int(), b: p.int(), quiet: p.int().unindexed(), text: p.text(), blob: p.bytes(),
}, { indexed: "all", rules: "classic" });

declare const ann: Entity<typeof User>;
declare const post: Entity<typeof Post>;
declare const pet: Entity<typeof Pet>;
`;

const CASES = {
  "an entity's fields": `
    typeOf(ann.id).is<string>();
    typeOf(ann.city).is<string | null>();
    typeOf(ann.total).is<bigint>();
    typeOf(ann.role).is<"reader" | "editor">();
    typeOf(ann.home).is<{ readonly zip: string; readonly floor: number } | null>();
    typeOf(ann.joined).is<Date>();
    typeOf(ann.domain).is<string>();
    typeOf(post.tags).is<readonly string[]>();
    typeOf(post.key.parent).is<KeyOf<typeof User>>();
    typeOf(post.editor).is<KeyOf<typeof User> | null>();
    typeOf(await User.get("ann")).is<Entity<typeof User> | null>();
    typeOf(await User.getMany(["ann", ann.key])).is<(Entity<typeof User> | null)[]>();
    // @ts-expect-error: Cannot assign to 'karma' because it is a read-only property
    ann.karma = 1;
    // @ts-expect-error: Property 'extra' does not exist
    ann.extra;
    // @ts-expect-error: Property '_words' does not exist
    post._words;`,

  "what a put takes": `
    const input: Input<typeof User> = { id: "a", email: "a@b.c", home: { zip: "1" } };
    await User.putMany([input, ann, { ...ann, karma: 2 }]);
    await Post.put({ parent: ann.key, title: "t", extra: { colour: "red" } });
    await Old.put({ a: 1, b: 2, quiet: 3, text: "", blob: new Uint8Array() });
    await User.update(ann.key, async (user) => ({ karma: user.karma + 1 }));
    await User.getOrInsert("a", { email: "a@b.c" });
    // @ts-expect-error: 'email' is missing
    await User.put({ id: "a" });
    // @ts-expect-error: 'id' is missing
    await User.put({ email: "a@b.c" });
    // @ts-expect-error: 'parent' is missing
    await Post.put({ title: "t" });
    // @ts-expect-error: 'karmaa' does not exist
    await User.put({ id: "a", email: "a@b.c", karmaa: 1 });
    // @ts-expect-error: 'domain' does not exist
    await User.put({ id: "a", email: "a@b.c", domain: "b.c" });
    // @ts-expect-error: 'string' is not assignable to type 'number
    await User.update("a", { karma: "many" });
    // @ts-expect-error: 'null' is not assignable
    await User.update("a", { karma: null });
    // @ts-expect-error: not assignable
    await Post.put({ parent: ann.key, title: "t", editor: post.key });`,

  keys: `
    Post.key(1, ann.key);
    Old.key("a");
    Old.key(2n, post.key);
    await User.get(Key.of("User", "ann"));
    await User.getBy("email", "a@b.c");
    // @ts-expect-error: Expected 2 arguments
    Post.key(1);
    // @ts-expect-error: not assignable
    await User.get(1);
    // @ts-expect-error: not assignable
    await User.get(post.key);
    // @ts-expect-error: not assignable
    await Post.get(1);
    // @ts-expect-error: not assignable to parameter of type '"email"'
    await User.getBy("city", "Kyoto");`,

  filters: `
    declare const text: string;
    declare const towns: string[];
    User.query().where("city", "==", text).where("city", "!=", null).where("city", "in", towns);
    User.query().where("home.zip", ">=", "1").where("key", ">", ann.key).where("role", "not-in", ["editor"]);
    User.query().whereSome("stops", { town: "Nara", day: 2 }).where("domain", "==", "b.c");
    Post.query().where("tags", "==", "a").where("extra.colour", "==", "red").ancestor(ann.key).matching("x");
    Post.referencing("readers", ann.key);
    Old.query().where("a", "==", 1).ancestor(pet.key);
    // @ts-expect-error: email is not indexed; add .indexed() to use it in a query
    User.query().where("email", "==", "x");
    // @ts-expect-error: home.floor is not indexed
    User.query().orderBy("home.floor");
    // @ts-expect-error: bio is of a type that cannot be indexed
    User.query().where("bio", "==", "x");
    // @ts-expect-error: sealed.code is of a type that cannot be indexed
    User.query().where("sealed.code", "==", "x");
    // @ts-expect-error: User has no field karmaa that a query can use
    User.query().where("karmaa", "==", 1);
    // @ts-expect-error: karma is compared with a number
    User.query().where("karma", "==", "many");
    // @ts-expect-error: karma is compared with a number
    User.query().where("karma", "==", null);
    // @ts-expect-error: city is compared with a string
    User.query().where("city", "==", towns[0]);
    // @ts-expect-error: role is compared with one of its choices
    User.query().where("role", "==", "boss");
    // @ts-expect-error: in takes a list, and each value for karma is a number
    User.query().where("karma", "in", 1);
    // @ts-expect-error: editor is compared with a key of User
    Post.query().where("editor", "==", post.key);
    // @ts-expect-error: title is not indexed
    Post.query().or((q) => q.where("title", "==", "x"));
    // @ts-expect-error: quiet is not indexed
    Old.query().where("quiet", "==", 1);
    // @ts-expect-error: blob is not indexed
    Old.query().where("blob", "==", new Uint8Array());
    // @ts-expect-error: A Pet cannot be an ancestor of a Post
    Post.query().ancestor(pet.key);
    // @ts-expect-error: Add .searchable(...fields) to the model
    User.search("x");
    // @ts-expect-error: not assignable
    Post.referencing("editor", post.key);`,

  "classic rules": `
    Old.query().where("a", ">", 1).where("a", "<", 5).where("b", "==", 1).orderBy("a").orderBy("b");
    User.query().where("karma", ">", 1).where("joined", "<", new Date());
    // @ts-expect-error: Classic rules allow ranges on one field, and a has one
    Old.query().where("a", ">", 1).where("b", "<", 1);
    // @ts-expect-error: Classic rules: sort by a first, as it has a range
    Old.query().where("a", "!=", 1).orderBy("b");
    // @ts-expect-error: Classic rules: sort by a first, as it has a range
    Old.query().orderBy("b").where("a", ">", 1);`,

  results: `
    const [row] = await User.query().select("city", "home.zip").all();
    typeOf(row!.city).is<string | null>();
    typeOf(row!["home.zip"]).is<string>();
    typeOf((await Post.query().select("tags").distinct("tags").first())!.tags).is<string>();
    typeOf((await User.query().keys().page(5)).items).is<KeyOf<typeof User>[]>();
    typeOf(await User.query().sum("karma")).is<number>();
    typeOf(await User.query().sum("total")).is<bigint>();
    for await (const user of User.gql\`WHERE karma > \${1}\`) typeOf(user).is<Entity<typeof User>>();
    const { refs } = (await Post.query().include("editor", "readers").first())!;
    typeOf(refs.editor).is<Entity<typeof User> | null>();
    typeOf(refs.readers).is<(Entity<typeof User> | null)[]>();
    typeOf((await User.include([ann], "boss"))[0]!.refs.boss!.karma).is<number>();
    // @ts-expect-error: Property 'karma' does not exist
    row!.karma;
    // @ts-expect-error: A projection has only some of its entity's fields, so it cannot be put
    await User.put({ ...row!, email: "a@b.c" });
    // @ts-expect-error: city has an equality filter, so it cannot be selected
    User.query().where("city", "==", "Kyoto").select("karma", "city");
    // @ts-expect-error: city is selected, so it cannot have an equality filter
    User.query().select("city").where("city", "in", ["Kyoto"]);
    // @ts-expect-error: city does not hold numbers
    await User.query().avg("city");
    // @ts-expect-error: not assignable
    Post.query().include("title");`,

  "a query that is built in steps": `
    declare const city: string | undefined;
    let query = User.query();
    if (city) query = query.where("city", "==", city);
    query = query.orderBy("karma");
    const topOf = (base: Query<typeof User>) => base.orderBy("karma", "desc").limit(3).all();
    typeOf(await topOf(query.where("karma", ">", 1))).is<Entity<typeof User>[]>();`,

  families: `
    typeOf(pet.class).is<"Pet" | "Dog" | "Feline" | "Cat">();
    if (pet.class === "Cat") typeOf([pet.lives, pet.whiskers]).is<number[]>();
    const Cat = Pet.of("Feline.Cat");
    typeOf((await Pet.of("Feline").get(1))!.class).is<"Feline" | "Cat">();
    await Cat.put({ name: "a", whiskers: 1, lives: 9 });
    await Pet.putMany([pet, { name: "a" }, { class: "Feline", name: "a", whiskers: 1 }]);
    Cat.query().where("lives", ">", 1);
    // @ts-expect-error: Property 'lives' does not exist
    pet.lives;
    // @ts-expect-error: 'lives' is missing
    await Pet.put({ class: "Cat", name: "a", whiskers: 1 });
    // @ts-expect-error: Pet has no field lives
    Pet.query().where("lives", ">", 1);`,

  declarations: `
    User.hooks({ beforePut: (user) => ({ city: user.city?.trim() }), afterLoad: (user) => void user.domain });
    const Doc = model("Doc", { id: "name" }, { data: p.json().check(z.object({ n: z.number() })).nullable() });
    typeOf((await Doc.getOrInsert("a")).data).is<{ n: number } | null>();
    await Doc.update("a", ({ data }) => (data ? undefined : { data: { n: 1 } }));
    await Doc.getMany(new Set(["a"]));
    // @ts-expect-error: not assignable
    await Doc.getMany("a");
    // @ts-expect-error: Text, JSON and compressed values cannot be indexed
    p.text().indexed();
    // @ts-expect-error: Text, JSON and compressed values cannot be indexed
    p.bytes({ compressed: true }).indexed();
    // @ts-expect-error: A structure is not indexed as a whole
    p.struct({ a: p.int() }).indexed();
    // @ts-expect-error: A list cannot be null
    p.int().list().nullable();
    // @ts-expect-error: A list cannot hold another list
    p.int().list().list();
    // @ts-expect-error: Only a timestamp, a date or a time can be set to now
    p.int().onCreate();
    // @ts-expect-error: not assignable
    p.int().default("1");
    // @ts-expect-error: not assignable
    p.int().check(z.string());
    // @ts-expect-error: The name id is taken
    model("Bad", { id: "name" }, { id: p.string() });`,
};

let complaints;
beforeAll(() => {
  complaints = compile({
    ...Object.fromEntries(Object.entries(CASES).map(([name, code]) => [name, PRELUDE + code])),
    wrong: `${PRELUDE}\ntypeOf(ann.city).is<string>();\n// @ts-expect-error: anything\nann.city;`,
  });
});

test.each(Object.keys(CASES))("%s", (name) => expect(complaints[name]).toEqual([]));

test("a wrong type and a missing refusal are noticed", () => expect(complaints.wrong).toHaveLength(2));
