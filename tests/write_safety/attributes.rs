//! ACLs, extended attributes and inode flags survive edits and undo.

use rustix::fs::{IFlags, XattrFlags};

use super::*;

const ACCESS_ACL: &str = "system.posix_acl_access";
const DEFAULT_ACL: &str = "system.posix_acl_default";
const USER_ATTRIBUTE: &str = "user.origin";

/// The kernel's encoding of `u::rw-,u:<uid>:rw-,g::---,m::rw-,o::---`.
fn encode_acl(uid: u32) -> Vec<u8> {
    let entries: [(u16, u16, u32); 5] =
        [(0x01, 6, u32::MAX), (0x02, 6, uid), (0x04, 0, u32::MAX), (0x10, 6, u32::MAX), (0x20, 0, u32::MAX)];
    let mut bytes = 2u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        bytes.extend([&tag.to_le_bytes()[..], &permissions.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    bytes
}

fn set_attribute(world: &World, path: &str, name: &str, value: &[u8]) {
    rustix::fs::setxattr(world.workspace.join(path), name, value, XattrFlags::empty()).unwrap();
}

fn read_metadata(world: &World, path: &str) -> (std::fs::Permissions, [Option<Vec<u8>>; 2]) {
    let path = world.workspace.join(path);
    let attributes = [ACCESS_ACL, USER_ATTRIBUTE].map(|name| {
        let mut value = [0; 256];
        rustix::fs::getxattr(&path, name, &mut value[..]).ok().map(|size| value[..size].to_vec())
    });
    (path.metadata().unwrap().permissions(), attributes)
}

#[test]
fn attributes_survive_an_edit_a_move_and_a_deletion_and_no_default_acl_is_gained() {
    let cases = [
        ("*** Update File: a.txt\n@@\n-old\n+new", Some("a.txt")),
        ("*** Update File: a.txt\n*** Move to: b.txt\n@@\n-old\n+new", Some("b.txt")),
        ("*** Delete File: a.txt", None),
    ];
    for has_attributes in [true, false] {
        for (patch, new_path) in cases {
            let world = create_patch_world();
            world.write("a.txt", "old\n");
            if has_attributes {
                set_attribute(&world, "a.txt", ACCESS_ACL, &encode_acl(1234));
                set_attribute(&world, "a.txt", USER_ATTRIBUTE, b"value");
            }
            set_attribute(&world, ".", DEFAULT_ACL, &encode_acl(5678));
            let expected = read_metadata(&world, "a.txt");
            let assert_file = |path: Option<&str>, content: &str| match path {
                Some(path) => {
                    assert_eq!(world.read(path), content, "{patch}");
                    assert_eq!(read_metadata(&world, path), expected, "{patch}");
                }
                None => assert!(!world.has("a.txt")),
            };
            world.result_of(&mut world.editor(), build_patch(patch));
            assert_file(new_path, "new\n");
            assert_eq!(world.run(&["undo"]).code, 0);
            assert_file(Some("a.txt"), "old\n");
            assert_eq!(world.run(&["redo"]).code, 0);
            assert_file(new_path, "new\n");
        }
    }
}

#[test]
fn a_new_file_inherits_the_default_acl() {
    let world = create_world(json!({}));
    set_attribute(&world, ".", DEFAULT_ACL, &encode_acl(5678));
    world.result_of(&mut world.editor(), call("write", json!({"filePath": "a.txt", "content": "new"})));
    assert_eq!(read_metadata(&world, "a.txt").1[0], Some(encode_acl(5678)));
}

#[test]
fn inode_flags_survive_an_edit() {
    let world = create_world(json!({}));
    let path = world.write("a.txt", "old\n");
    let open_file = || std::fs::File::open(&path).unwrap();
    let flags = rustix::fs::ioctl_getflags(open_file()).unwrap() | IFlags::NODUMP;
    rustix::fs::ioctl_setflags(open_file(), flags).unwrap();
    world.result_of(&mut world.editor(), edit("a.txt", "old", "new"));
    assert_eq!(world.read("a.txt"), "new\n");
    assert_eq!(rustix::fs::ioctl_getflags(open_file()).unwrap(), flags);
}

#[test]
fn attributes_survive_the_undo_of_a_command_that_wrote_in_place() {
    let world = create_world(json!({}));
    world.write("a.txt", "old\n");
    set_attribute(&world, "a.txt", ACCESS_ACL, &encode_acl(1234));
    set_attribute(&world, "a.txt", USER_ATTRIBUTE, b"value");
    let expected = read_metadata(&world, "a.txt");
    world.result_of(&mut world.editor(), bash("echo new > a.txt"));
    assert_eq!(world.read("a.txt"), "new\n");
    assert_eq!(world.run(&["undo", "--yes"]).code, 0);
    assert_eq!(world.read("a.txt"), "old\n");
    assert_eq!(read_metadata(&world, "a.txt"), expected);
}
