package kindred;

import static com.google.cloud.datastore.StructuredQuery.CompositeFilter.and;
import static com.google.cloud.datastore.StructuredQuery.CompositeFilter.or;
import static com.google.cloud.datastore.StructuredQuery.OrderBy.asc;
import static com.google.cloud.datastore.StructuredQuery.OrderBy.desc;
import static com.google.cloud.datastore.StructuredQuery.PropertyFilter.eq;
import static com.google.cloud.datastore.StructuredQuery.PropertyFilter.gt;
import static com.google.cloud.datastore.StructuredQuery.PropertyFilter.hasAncestor;
import static com.google.cloud.datastore.StructuredQuery.PropertyFilter.in;
import static com.google.cloud.datastore.StructuredQuery.PropertyFilter.le;
import static com.google.cloud.datastore.StructuredQuery.PropertyFilter.neq;
import static com.google.cloud.datastore.StructuredQuery.PropertyFilter.not_in;
import static com.google.cloud.datastore.aggregation.Aggregation.avg;
import static com.google.cloud.datastore.aggregation.Aggregation.count;
import static com.google.cloud.datastore.aggregation.Aggregation.sum;
import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertIterableEquals;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import com.google.cloud.Timestamp;
import com.google.cloud.datastore.AggregationQuery;
import com.google.cloud.datastore.AggregationResult;
import com.google.cloud.datastore.Blob;
import com.google.cloud.datastore.Cursor;
import com.google.cloud.datastore.Entity;
import com.google.cloud.datastore.EntityQuery;
import com.google.cloud.datastore.GqlQuery;
import com.google.cloud.datastore.Key;
import com.google.cloud.datastore.ListValue;
import com.google.cloud.datastore.PathElement;
import com.google.cloud.datastore.ProjectionEntity;
import com.google.cloud.datastore.Query;
import com.google.cloud.datastore.Query.ResultType;
import com.google.cloud.datastore.StringValue;
import com.google.cloud.datastore.StructuredQuery.Filter;
import com.google.datastore.v1.QueryResultBatch.MoreResultsType;
import com.google.rpc.Code;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class QueriesTest extends ClientTestBase {
  @BeforeEach
  void storeBooks() {
    datastore.put(
        book("a", "dune", "scifi", 1965, 4.5, "classic", "desert"),
        book("a", "emma", "romance", 1815, 4.0, "classic"),
        book("b", "odes", "poetry", 1819, 5.0, "classic", "short"),
        book("b", "solaris", "scifi", 1961, 3.0, "strange", "ocean"),
        book("b", "ubik", "scifi", 1969, 3.5, "strange"));
  }

  static Stream<Arguments> filters() {
    return Stream.of(
        argumentSet("equal", eq("genre", "scifi"), "dune solaris ubik"),
        argumentSet("list", eq("tags", "classic"), "dune emma odes"),
        argumentSet("unindexed", eq("note", "x"), ""),
        argumentSet("range", and(gt("year", 1815), le("year", 1961)), "odes solaris"),
        argumentSet("and", and(eq("genre", "scifi"), eq("tags", "classic")), "dune"),
        argumentSet(
            "in", in("tags", ListValue.of("strange", "ocean", "short")), "odes solaris ubik"),
        argumentSet("not equal", neq("genre", "scifi"), "emma odes"),
        argumentSet("not in", not_in("genre", ListValue.of("scifi", "poetry")), "emma"),
        argumentSet("or", or(eq("genre", "poetry"), eq("year", 1969)), "odes ubik"));
  }

  @ParameterizedTest
  @MethodSource
  void filters(Filter filter, String expected) {
    String found = names(books().setFilter(filter).build());
    assertEquals(expected, Stream.of(found.split(" ")).sorted().collect(joining(" ")));
  }

  @Test
  void ancestor() {
    Filter onShelf = hasAncestor(keys("Shelf").newKey("b"));
    assertEquals(
        "odes ubik solaris", names(books().setFilter(onShelf).setOrderBy(desc("rating")).build()));
  }

  @Test
  void order() {
    assertEquals(
        "odes emma ubik dune solaris",
        names(books().setOrderBy(asc("genre"), desc("year")).build()));
  }

  @Test
  void projection() {
    var query =
        Query.newProjectionEntityQueryBuilder()
            .setKind("Book")
            .setProjection("genre", "year")
            .setOrderBy(asc("year"))
            .setLimit(2)
            .build();
    assertEquals(
        List.of("romance 1815", "poetry 1819"),
        list(datastore.run(query)).stream()
            .map(book -> book.getString("genre") + " " + book.getLong("year"))
            .toList());
  }

  @Test
  void distinct() {
    var query =
        Query.newProjectionEntityQueryBuilder()
            .setKind("Book")
            .setProjection("genre")
            .setDistinctOn("genre")
            .build();
    assertEquals(
        List.of("poetry", "romance", "scifi"),
        list(datastore.run(query)).stream().map(book -> book.getString("genre")).toList());
  }

  /** These arrive as an integer and a string, which the client converts back by their meaning. */
  @Test
  void projectedTimestampAndBlob() {
    Timestamp at = Timestamp.parseTimestamp("2024-02-29T12:30:45.123456Z");
    Blob data = Blob.copyFrom(new byte[] {'o', 'k'});
    datastore.put(
        Entity.newBuilder(keys("Event").newKey(1)).set("at", at).set("data", data).build());
    var query =
        Query.newProjectionEntityQueryBuilder()
            .setKind("Event")
            .setProjection("at", "data")
            .build();
    ProjectionEntity event = datastore.run(query).next();
    assertEquals(at, event.getTimestamp("at"));
    assertEquals(data, event.getBlob("data"));
  }

  @Test
  void keysOnly() {
    var query = Query.newKeyQueryBuilder().setKind("Book").setFilter(eq("genre", "poetry")).build();
    assertEquals(List.of(bookKey("b", "odes")), list(datastore.run(query)));
  }

  @Test
  void offsetAndLimit() {
    assertEquals("odes solaris", names(byYear().setOffset(1).setLimit(2).build()));
    assertEquals("", names(byYear().setOffset(9).build()));
  }

  @Test
  void cursors() {
    var first = datastore.run(byYear().setLimit(2).build());
    assertEquals("emma odes", names(first));
    assertEquals(MoreResultsType.MORE_RESULTS_AFTER_LIMIT, first.getMoreResults());

    Cursor start = Cursor.fromUrlSafe(first.getCursorAfter().toUrlSafe());
    var second = datastore.run(byYear().setStartCursor(start).setLimit(2).build());
    assertEquals("solaris dune", names(second));

    Cursor end = second.getCursorAfter();
    var third = datastore.run(byYear().setStartCursor(end).setLimit(2).build());
    assertEquals("ubik", names(third));
    assertEquals(MoreResultsType.NO_MORE_RESULTS, third.getMoreResults());

    assertEquals("solaris dune", names(byYear().setStartCursor(start).setEndCursor(end).build()));
  }

  @Test
  void countSumAvg() {
    AggregationResult result =
        aggregate(
            Query.newAggregationQueryBuilder()
                .over(books().setFilter(eq("genre", "scifi")).build())
                .addAggregations(
                    count().as("books"), sum("rating").as("stars"), avg("year").as("year")));
    assertEquals(3, result.getLong("books"));
    assertEquals(11.0, result.getDouble("stars"));
    assertEquals(1965.0, result.getDouble("year"));
  }

  /** The 7.5 MB cannot come in one batch: a gRPC client takes at most 4 MiB in a message. */
  @Test
  void resultOfSeveralBatches() {
    List<Entity> files = storeFiles();
    var query = Query.newEntityQueryBuilder().setKind("File");
    assertIterableEquals(files, list(datastore.run(query.build())));
    assertIterableEquals(
        files.subList(1498, 1500), list(datastore.run(query.setOffset(1498).build())));
    assertIterableEquals(
        files.subList(100, 1300), list(datastore.run(query.setOffset(100).setLimit(1200).build())));
  }

  @Test
  void gqlWithBindings() {
    var named = gql("SELECT * FROM Book WHERE genre = @genre AND year > @year ORDER BY year DESC");
    assertEquals(
        "ubik dune", names(named.setBinding("genre", "scifi").setBinding("year", 1961).build()));

    var positional = gql("SELECT * FROM Book WHERE __key__ HAS ANCESTOR @1 AND tags = @2");
    assertEquals(
        "odes",
        names(positional.addBinding(keys("Shelf").newKey("b")).addBinding("classic").build()));
  }

  @Test
  void gqlWithCursor() {
    var first =
        datastore.run(gql("SELECT * FROM Book ORDER BY year LIMIT @1").addBinding(2).build());
    assertEquals("emma odes", names(first));
    var rest = gql("SELECT * FROM Book ORDER BY year OFFSET @1").addBinding(first.getCursorAfter());
    assertEquals("solaris dune ubik", names(rest.build()));
  }

  @Test
  void gqlLiteralsMustBeAllowed() {
    var query = gql("SELECT * FROM Book WHERE year = 1815");
    assertFails(Code.INVALID_ARGUMENT, () -> datastore.run(query.build()));
    assertEquals("emma", names(query.setAllowLiteral(true).build()));
  }

  @Test
  void gqlAggregation() {
    var query =
        Query.newGqlQueryBuilder(
                "SELECT COUNT(*) AS books, SUM(year) AS years FROM Book WHERE genre = @1")
            .addBinding("scifi");
    AggregationResult result = aggregate(Query.newAggregationQueryBuilder().over(query.build()));
    assertEquals(3, result.getLong("books"));
    assertEquals(5895, result.getLong("years"));
  }

  /** The client fetches later batches with the structured query that the server made of the GQL. */
  @Test
  void gqlResultOfSeveralBatches() {
    List<Entity> files = storeFiles();
    var query =
        gql("SELECT * FROM File WHERE __key__ > @1 LIMIT @2")
            .addBinding(files.get(99).getKey())
            .addBinding(1200);
    assertIterableEquals(files.subList(100, 1300), list(datastore.run(query.build())));
  }

  private Key bookKey(String shelf, String name) {
    return keys("Book").addAncestor(PathElement.of("Shelf", shelf)).newKey(name);
  }

  private Entity book(
      String shelf, String name, String genre, long year, double rating, String... tags) {
    return Entity.newBuilder(bookKey(shelf, name))
        .set("genre", genre)
        .set("year", year)
        .set("rating", rating)
        .set("tags", Stream.of(tags).map(StringValue::of).toList())
        .set("note", Samples.unindexed("x"))
        .build();
  }

  private List<Entity> storeFiles() {
    return datastore.put(Samples.files(keys("File"), 1500, 5000).toArray(Entity[]::new));
  }

  private static EntityQuery.Builder books() {
    return Query.newEntityQueryBuilder().setKind("Book");
  }

  private static EntityQuery.Builder byYear() {
    return books().setOrderBy(asc("year"));
  }

  private static GqlQuery.Builder<Entity> gql(String text) {
    return Query.newGqlQueryBuilder(ResultType.ENTITY, text);
  }

  private AggregationResult aggregate(AggregationQuery.Builder query) {
    return datastore.runAggregation(query.setNamespace(namespace).build()).get(0);
  }

  private String names(Query<Entity> query) {
    return names(datastore.run(query));
  }

  private static String names(Iterator<Entity> results) {
    return list(results).stream().map(book -> book.getKey().getName()).collect(joining(" "));
  }
}
