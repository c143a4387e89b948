//! The three maps: walls, sites, sight lines and shortest paths.

use std::collections::VecDeque;
use std::sync::LazyLock;

use super::fixed::{PIXEL, Point};

pub(crate) const TILE: i32 = 48 * PIXEL;
pub(crate) const COLUMNS: i32 = 32;
pub(crate) const ROWS: i32 = 18;
pub(crate) const CENTRE: Point = Point::new(COLUMNS * TILE / 2, ROWS * TILE / 2);
const TILES: usize = (COLUMNS * ROWS) as usize;

/// Each plan is the top left quarter, mirrored so that no spawn point is better than another.
/// `#` wall, `S` spawn point, `W` weapon, `H` repair kit, `B` barrel.
const PLANS: [(&str, [&str; 9]); 3] = [
    (
        "Crossfire",
        [
            "................",
            ".S.....H........",
            "...........S...#",
            "...####........#",
            "...#.....B......",
            "...#............",
            ".......W....##..",
            "............#...",
            "......##........",
        ],
    ),
    (
        "Foundry",
        [
            "......#.........",
            ".W....#...S.....",
            "................",
            "...B.......###..",
            "......##........",
            ".S....##...B....",
            ".........H......",
            "...##...........",
            "...##.......#...",
        ],
    ),
    (
        "Pinball",
        [
            "##..............",
            "#..S.....#..W...",
            ".........#......",
            ".....#..........",
            ".H...#......#...",
            "........B...#...",
            "..##............",
            "......S..##...B.",
            "................",
        ],
    ),
];

pub(crate) static MAPS: [LazyLock<Map>; 3] = [
    LazyLock::new(|| Map::new(0)),
    LazyLock::new(|| Map::new(1)),
    LazyLock::new(|| Map::new(2)),
];

pub(crate) struct Map {
    pub(crate) name: &'static str,
    tiles: Vec<u8>,
    /// For each tile, the walking distance to it from every other.
    distances: Vec<[u8; TILES]>,
}

impl Map {
    fn new(number: usize) -> Self {
        let (name, plan) = PLANS[number];
        let mirrored = |(column, row): (i32, i32)| {
            plan[row.min(ROWS - 1 - row) as usize].as_bytes()
                [column.min(COLUMNS - 1 - column) as usize]
        };
        let tiles = Self::grid().map(mirrored).collect();
        let mut map = Self {
            name,
            tiles,
            distances: Vec::new(),
        };
        map.distances = Self::grid().map(|goal| map.flood(goal)).collect();
        map
    }

    /// Every tile's column and row.
    pub(crate) fn grid() -> impl Iterator<Item = (i32, i32)> {
        (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| (column, row)))
    }

    /// All that lies outside the map is wall too.
    pub(crate) fn is_wall(&self, tile: (i32, i32)) -> bool {
        index(tile).is_none_or(|index| self.tiles[index] == b'#')
    }

    pub(crate) fn blocks(&self, at: Point) -> bool {
        self.is_wall(tile_of(at))
    }

    /// The middles of the tiles that the plan marks with `letter`.
    pub(crate) fn sites(&self, letter: u8) -> impl Iterator<Item = Point> {
        let marked = Self::grid()
            .zip(&self.tiles)
            .filter(move |(_, mark)| **mark == letter);
        marked.map(|(tile, _)| middle(tile))
    }

    pub(crate) fn has_sight(&self, from: Point, to: Point) -> bool {
        let samples = (to - from).length() / (TILE / 4) + 1;
        (1..samples).all(|sample| !self.blocks(from + (to - from).scaled(sample, samples)))
    }

    /// The nearest place to `at` where a disc touches no wall.
    pub(crate) fn push_out(&self, mut at: Point, radius: i32) -> Point {
        at.x = at.x.clamp(radius, COLUMNS * TILE - radius);
        at.y = at.y.clamp(radius, ROWS * TILE - radius);
        for (column, row) in around(tile_of(at)).filter(|tile| self.is_wall(*tile)) {
            let nearest = Point::new(
                at.x.clamp(column * TILE, (column + 1) * TILE),
                at.y.clamp(row * TILE, (row + 1) * TILE),
            );
            if at.is_within(radius, nearest) {
                at = nearest + (at - nearest).with_length(radius);
            }
        }
        at
    }

    /// The tiles to walk from one place to another.
    pub(crate) fn distance(&self, from: Point, to: Point) -> i32 {
        self.tile_distance(tile_of(from), tile_of(to)).into()
    }

    /// Where to head next on the shortest way to `goal`.
    pub(crate) fn waypoint(&self, from: Point, goal: Point) -> Point {
        let (here, there) = (tile_of(from), tile_of(goal));
        let cuts_no_corner =
            |tile: &(i32, i32)| !self.is_wall((tile.0, here.1)) && !self.is_wall((here.0, tile.1));
        let next = around(here).filter(cuts_no_corner);
        match next.min_by_key(|tile| self.tile_distance(*tile, there)) {
            Some(tile) if here != there && tile != there => middle(tile),
            _ => goal,
        }
    }

    fn tile_distance(&self, from: (i32, i32), to: (i32, i32)) -> u8 {
        let both = index(from).zip(index(to));
        both.map_or(u8::MAX, |(from, to)| self.distances[to][from])
    }

    fn flood(&self, goal: (i32, i32)) -> [u8; TILES] {
        let mut distances = [u8::MAX; TILES];
        let mut frontier = VecDeque::from([(goal, 0)]);
        while let Some((tile, distance)) = frontier.pop_front() {
            let open = index(tile).filter(|i| !self.is_wall(tile) && distances[*i] == u8::MAX);
            if let Some(index) = open {
                distances[index] = distance;
                frontier.extend(around(tile).take(4).map(|next| (next, distance + 1)));
            }
        }
        distances
    }
}

fn index((column, row): (i32, i32)) -> Option<usize> {
    let inside = (0..COLUMNS).contains(&column) && (0..ROWS).contains(&row);
    inside.then(|| (row * COLUMNS + column) as usize)
}

fn tile_of(at: Point) -> (i32, i32) {
    (at.x.div_euclid(TILE), at.y.div_euclid(TILE))
}

fn middle((column, row): (i32, i32)) -> Point {
    Point::new(column * TILE + TILE / 2, row * TILE + TILE / 2)
}

/// The eight neighbours, the four that share an edge first.
fn around((column, row): (i32, i32)) -> impl Iterator<Item = (i32, i32)> {
    let offsets = [
        (1, 0),
        (-1, 0),
        (0, 1),
        (0, -1),
        (1, 1),
        (-1, 1),
        (1, -1),
        (-1, -1),
    ];
    offsets.into_iter().map(move |(x, y)| (column + x, row + y))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_map_has_eight_spawn_points_and_no_closed_room() {
        for map in &MAPS {
            assert_eq!(map.sites(b'S').count(), 8, "{}", map.name);
            for tile in Map::grid().filter(|tile| !map.is_wall(*tile)) {
                assert!(
                    map.distance(middle(tile), CENTRE) < 255,
                    "{} {tile:?}",
                    map.name
                );
            }
        }
    }
}
